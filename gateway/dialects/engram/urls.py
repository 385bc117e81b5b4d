from gateway.dialects.engram import hook_routes, observation_routes, transfer

urlpatterns = [*hook_routes.urlpatterns, *observation_routes.urlpatterns, *transfer.urlpatterns]
