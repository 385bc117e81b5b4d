"""Searches as Prometheus sees them. No label names a tenant."""

from collections.abc import Mapping

from prometheus_client import Counter, Histogram

_SEARCHES = Counter("cairn_searches", "Searches, by mode and result state.", ["mode", "result_state"])
_SOURCES = Counter("cairn_search_sources", "What each source did in a search.", ["source", "status"])
_SECONDS = Histogram(
    "cairn_search_source_seconds",
    "Time that a search spent in each source or stage.",
    ["source"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)


def observe_search(mode: str, state: str, source_status: Mapping[str, str], timings_ms: Mapping[str, float]) -> None:
    _SEARCHES.labels(mode, state).inc()
    for source, status in source_status.items():
        _SOURCES.labels(source, status).inc()
    for stage, milliseconds in timings_ms.items():
        _SECONDS.labels(stage).observe(milliseconds / 1000)
