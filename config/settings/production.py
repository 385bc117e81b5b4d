"""For an installation that other machines reach, behind a proxy that ends TLS."""

import os
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.settings import reading

os.environ["CAIRN_LOG_LEVEL"] = reading.text("CAIRN_LOG_LEVEL", "info")

from config.settings.base import *  # noqa: F403
from config.settings.base import PUBLIC_URL, SECRET_KEY

if len(SECRET_KEY) < 50 or len(set(SECRET_KEY)) < 5:
    raise ImproperlyConfigured("CAIRN_SECRET_KEY is too weak: set it to the output of `openssl rand -hex 32`.")

_https = PUBLIC_URL.startswith("https://")
_only_this_machine = urlsplit(PUBLIC_URL).hostname in ("localhost", "127.0.0.1", "::1")
if not reading.text("CAIRN_PUBLIC_URL") or not (_https or _only_this_machine):
    raise ImproperlyConfigured(
        "Set CAIRN_PUBLIC_URL to the https:// address of your TLS proxy (or, to try Cairn, http://localhost:8600)."
    )

if _https:
    # The proxy must set this header itself, replacing any that a client sent.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    # Health checks and Prometheus reach each process directly.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_HSTS_PRELOAD = True
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
