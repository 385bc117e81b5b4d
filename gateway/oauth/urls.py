"""The names are those by which the toolkit finds its endpoints for the metadata."""

from django.urls import path
from oauth2_provider.views import OAuthServerMetadataView

from gateway.oauth import views

urlpatterns = [
    path(".well-known/oauth-authorization-server", OAuthServerMetadataView.as_view(), name="oauth-server-metadata"),
    path(".well-known/oauth-protected-resource", views.ResourceMetadata.as_view()),
    path(".well-known/oauth-protected-resource/<path:path>", views.ResourceMetadata.as_view()),
    path("oauth/register", views.Registration.as_view(), name="dcr-register"),
    path("oauth/register/<slug:client_id>", views.RegisteredClient.as_view(), name="dcr-register-management"),
    path("oauth/token", views.Token.as_view(), name="token"),
    path("oauth/revoke", views.Revocation.as_view(), name="revoke-token"),
]
