"""engram's `GET /export` and `POST /import`."""

from typing import Any, cast

from django.http import StreamingHttpResponse
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.actor import Actor
from accounts.errors import Invalid
from gateway.dialects.engram.endpoint import EngramEndpoint
from gateway.rest.endpoint import Data, operation
from operations.exporting.engram import export_for_engram
from operations.importing import jobs, uploads
from operations.inputs.base import parse
from operations.inputs.transfer import ExportInput

# engram answers with the counts, so the request waits for them.
_WAIT_SECONDS = 60


class Export(EngramEndpoint):
    @operation(ExportInput)
    def get(self, actor: Actor, data: Data) -> StreamingHttpResponse:
        headers = {"Content-Disposition": "attachment; filename=engram-export.json"}
        return StreamingHttpResponse(export_for_engram(actor, **data), content_type="application/json", headers=headers)


class Import(EngramEndpoint):
    def post(self, request: Request) -> Response:
        """Not an `operation`, which would load the whole body."""
        actor = cast(Actor, request.auth)
        uploads.check_upload_size(int(request.headers.get("Content-Length") or 0))
        options = parse(ExportInput, request.query_params.dict())
        body = iter(lambda: request._request.read(1024**2), b"")
        job = jobs.finish_here(uploads.start_import(actor, "import.json", body, **options), _WAIT_SECONDS)
        if job.error:
            raise Invalid(job.error)
        reply: dict[str, Any] = {
            f"{what}_imported": job.report["added"][what] for what in ("sessions", "observations", "prompts")
        }
        if job.finished_at is None:
            return Response(reply | {"status": job.status, "import_id": job.pk}, status=202)
        return Response(reply | ({"skipped": job.report["reasons"]} if job.report["reasons"] else {}))


urlpatterns = [
    path("export", Export.as_view()),
    path("import", Import.as_view()),
]
