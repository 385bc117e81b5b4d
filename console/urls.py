from console.pages import (
    agents,
    connecting,
    memories,
    memory,
    overview,
    playground,
    projects,
    review,
    sessions,
    switching,
    topology,
    transfer,
    undoing,
    writing,
)

app_name = "console"

urlpatterns = [
    *overview.urlpatterns,
    *memories.urlpatterns,
    *memory.urlpatterns,
    *writing.urlpatterns,
    *review.urlpatterns,
    *undoing.urlpatterns,
    *playground.urlpatterns,
    *sessions.urlpatterns,
    *topology.urlpatterns,
    *connecting.urlpatterns,
    *projects.urlpatterns,
    *agents.urlpatterns,
    *transfer.urlpatterns,
    *switching.urlpatterns,
]
