from django.apps import AppConfig


class OAuthConfig(AppConfig):
    name = "gateway.oauth"

    def ready(self) -> None:
        from accounts.authentication import token_resolvers
        from accounts.grants import grant_id_of

        token_resolvers.append(grant_id_of)
