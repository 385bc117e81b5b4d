"""Rate limits, quotas, metrics and logs."""

from config.settings import reading

KEY_REQUESTS_PER_MINUTE = reading.count("CAIRN_KEY_REQUESTS_PER_MINUTE", 12_000)
# For organisations that have no figure of their own (`cairn admin quota`). 0 means no limit.
ORG_REQUESTS_PER_MINUTE = reading.count("CAIRN_ORG_REQUESTS_PER_MINUTE", 60_000)
ORG_MAX_OBSERVATIONS = reading.count("CAIRN_ORG_MAX_OBSERVATIONS", 0)
ORG_MAX_BYTES = reading.count("CAIRN_ORG_MAX_BYTES", 0)

METRICS_TOKEN = reading.text("CAIRN_METRICS_TOKEN")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "config.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # At INFO, one line for each request.
        "cairn.requests": {"level": reading.choice("CAIRN_LOG_LEVEL", "warning", "info", "debug", "error").upper()},
        # Its warnings repeat the request line, with the path, which can hold a user's text or a one-time link.
        "django.request": {"level": "ERROR"},
        "django": {"handlers": [], "level": "WARNING"},
    },
}
