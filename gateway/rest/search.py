from django.urls import path

from accounts.actor import Actor
from gateway.rest.endpoint import Data, Endpoint, operation
from gateway.search_reply import SearchJson, search_json
from operations.inputs.search import SearchInput
from recall.search.asking import ask_and_deliver
from recall.search.request import SearchRequest


class Search(Endpoint):
    @operation(SearchInput)
    def post(self, actor: Actor, data: Data) -> SearchJson:
        """Find the memories that best match a query."""
        return search_json(ask_and_deliver(actor, SearchRequest.of(**data)))


urlpatterns = [path("search", Search.as_view())]
