from gateway.dialects.engram import transfer

urlpatterns = [*transfer.urlpatterns]
