"""What every page for a browser has in common: its content security policy, and no caching."""

from collections.abc import Callable

from django.http import HttpRequest
from django.http.response import HttpResponseBase

POLICY = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
# Browsers apply this to the redirect after a form too, so sign-in and consent, which end at another site, go without.
OWN_FORMS_ONLY = "; form-action 'self'"
# Swagger UI, which shows no tenant's data, writes its styles inline.
API_REFERENCE = "/api/docs"
INLINE_STYLES = "; style-src 'self' 'unsafe-inline'"

Handler = Callable[[HttpRequest], HttpResponseBase]


def protect_pages(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        policy = POLICY
        if hasattr(request, "membership"):
            policy += OWN_FORMS_ONLY
            response.setdefault("Cache-Control", "no-store")
        elif request.path_info == API_REFERENCE:
            policy += INLINE_STYLES
        response.setdefault("Content-Security-Policy", policy)
        return response

    return middleware
