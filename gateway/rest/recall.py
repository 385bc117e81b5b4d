from django.urls import path

from accounts.actor import Actor
from gateway import recalling
from gateway.rest.endpoint import Data, Endpoint, operation
from operations.inputs import sessions as inputs


class RecallTemporal(Endpoint):
    @operation(inputs.TemporalInput)
    def get(self, actor: Actor, data: Data) -> recalling.TemporalJson:
        """List the sessions that started between two dates, newest first."""
        return recalling.temporal_json(actor, data)


class RecallTopic(Endpoint):
    @operation(inputs.QueryInput)
    def get(self, actor: Actor, data: Data) -> recalling.TopicJson:
        """List the sessions whose log holds a text, newest first."""
        return recalling.topic_json(actor, data)


class RecallTopology(Endpoint):
    @operation(inputs.TopologyInput)
    def get(self, actor: Actor, data: Data) -> recalling.TopologyJson:
        """List the pairs of sessions that share the most notes and tags."""
        return recalling.topology_json(actor, data)


urlpatterns = [
    path("recall/temporal", RecallTemporal.as_view()),
    path("recall/topic", RecallTopic.as_view()),
    path("recall/topology", RecallTopology.as_view()),
]
