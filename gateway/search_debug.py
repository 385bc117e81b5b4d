"""The `retrieval` part of a search's reply: what was planned, what ran, and how long it took."""

from typing import Any

from django.conf import settings

from recall.search import results
from recall.search.request import RELATED
from recall.search.results import SearchResult

_MOST_PASSES = 2


def debug_json(result: SearchResult, counts: dict[str, int], resolution: dict[str, Any]) -> dict[str, Any]:
    plan, profile, sources = result.plan, result.profile, list(result.source_status)
    pending, slow = result.sources_that(results.PENDING), [name for name in sources if name == RELATED]
    return {
        "retrieval_mode": result.mode,
        "sources": sources,
        "source_weights": {name: plan.source_weights.get(name, 1.0) for name in sources},
        "source_counts": counts,
        "source_errors": result.source_errors,
        "project_resolution": resolution,
        "policy": {"effectiveSources": sources, "sourceOverrideRequested": bool(result.request.sources)},
        "source_policy": {"degraded_sources": list(result.source_errors)},
        # The filter applies before any row is ranked, so every result matches it.
        "topic_scope": {
            "topic_filter": plan.filters.topic_path,
            "matched_results": len(result.hits),
            "total_results": len(result.hits),
        },
        "cache": {"pathway_hit": result.was_cached},
        "staged_fetch": {
            "enabled": bool(slow),
            "fast_sources": [name for name in sources if name != RELATED],
            "slow_sources": slow,
            "slow_sources_skipped": [name for name in slow if result.source_status[name] == results.SKIPPED],
            "async_warm_sources": pending,
            "fail_open_continuation_sources": result.over_budget,
        },
        "call_budget": {
            "configuredSecs": settings.SEARCH_BUDGET_SECONDS,
            "elapsedMs": result.timings_ms["total"],
            "exhausted": bool(result.over_budget),
            "deferred_sources": pending,
        },
        "pipeline": {
            "query_expansion": {
                "enabled": plan.may_expand,
                "variants_considered": [result.request.query, *result.variants_considered],
                "variants_used": [result.request.query, *result.variants_used],
            },
            "escalation": {
                "enabled": plan.may_escalate,
                "max_steps": _MOST_PASSES,
                "min_results": profile.escalate_min_results,
                "min_top_score": profile.escalate_min_top_score,
                "variants": [
                    {
                        "query": result.request.query,
                        "hop_count": len(result.attempts),
                        "escalated": len(result.attempts) > 1,
                        "final_mode": last.mode,
                        "top_score": last.top_score,
                        "result_count": last.result_count,
                    }
                    for last in result.attempts[-1:]
                ],
            },
        },
        "terms": result.terms,
        "candidates": result.candidates,
        "timings_ms": result.timings_ms,
    }
