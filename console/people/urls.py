from django.urls import path
from django.views.generic import RedirectView

app_name = "people"

_to_password = RedirectView.as_view(pattern_name="account_change_password")
urlpatterns = [
    path("members", _to_password, name="members"),
    path("keys", _to_password, name="keys"),
    path("audit", _to_password, name="audit"),
    path("organization", _to_password, name="organization"),
    path("account", _to_password, name="account"),
    path("welcome", _to_password, name="no_organization"),
]
