from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

urlpatterns = [
    path("api/v1/", include("gateway.rest.urls")),
    path("api/v1/openapi.json", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/schema", SpectacularJSONAPIView.as_view()),
    path("api/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api-docs"),
    path("compat/engram/", include("gateway.dialects.engram.urls")),
    path("compat/contextlattice/", include("gateway.dialects.contextlattice.urls")),
    path("", include("gateway.probes")),
    path("", include("gateway.metrics")),
    path("", include("gateway.downloads")),
    path("", include("config.identity_urls")),
    path("", include("console.urls")),
]
