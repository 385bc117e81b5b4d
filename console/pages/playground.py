"""The search playground: ask as any agent, and see why each result stands where it does."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts.actor import Actor
from accounts.errors import Invalid
from console.access import MemberRequest, page
from console.forms import parse_form, problems
from operations.inputs.search import SearchInput
from recall.profiles import list_profiles
from recall.search.grounding import facts_of
from recall.search.request import MODES, SearchRequest
from recall.search.results import Hit, SearchResult
from recall.search.searching import search

STATES = {
    "ready": ("success", "Every source answered."),
    "empty": ("", "Every source answered, and none found anything."),
    "pending": ("info", "A worker is still searching. Ask again in a moment."),
    "degraded": ("error", "Part of the search failed, so results may be missing."),
}
FEATURES = {
    "words": "The query's words in its text",
    "rarest": "The rarest word that matches",
    "title": "The query's words in its title",
    "labels": "Its tags, topic and files match",
    "neighbours": "The memories saved around it match",
    "session": "Its session matches as a whole",
    "length": "It explains at length",
    "date": "It is from the time that the query names",
    "files": "It is about the files named",
    "file_focus": "It is about few other files",
    "age": "Its age",
    "fading": "How many memories are newer",
    "meaning": "It is near in meaning",
    "previous_meaning": "The memory before it is near in meaning",
    "session_meaning": "Its session is near in meaning",
    "feedback": "Agents and people found it helpful or wrong",
}


@dataclass(frozen=True)
class Share:
    """What one feature added to a result, and its bar in hundredths of the longest on the page."""

    name: str
    meaning: str
    value: str
    width: str
    is_negative: bool


@page
def playground(request: MemberRequest, actor: Actor) -> HttpResponse:
    context: dict[str, Any] = {"agents": list_profiles(actor), "modes": MODES}
    if request.GET.get("query", "").strip() or request.GET.get("near_files", "").strip():
        try:
            asked = parse_form(SearchInput, request.GET, include_grounding=True, include_retrieval_debug=True)
            context |= _explained(search(actor, SearchRequest.of(**asked)))
        except Invalid as refusal:
            return render(request, "console/playground.html", context | problems(refusal), status=400)
    return render(request, "console/playground.html", context)


def _explained(result: SearchResult) -> dict[str, Any]:
    longest = max((abs(value) for hit in result.hits for value in hit.contributions.values()), default=0) or 1
    tone, meaning = STATES[result.state]
    return {
        "result": result,
        "tone": tone,
        "meaning": meaning,
        "warnings": list(dict.fromkeys(result.warnings)),
        "hits": [(hit, hit.snippet(300), _shares(hit, longest)) for hit in result.hits],
        "facts": facts_of(result.hits),
    }


def _shares(hit: Hit, longest: float) -> list[Share]:
    return [
        Share(name.replace("_", " "), FEATURES.get(name, ""), f"{value:+.2f}", f"{abs(value) / longest:.0%}", value < 0)
        for name, value in sorted(hit.contributions.items(), key=lambda each: -each[1])
        if round(value, 2)
    ]


urlpatterns = [path("playground", playground, name="playground")]
