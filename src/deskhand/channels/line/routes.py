"""The route from which LINE and its users fetch the files that we send."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Response

from deskhand.channels.line import files
from deskhand.channels.signed import is_same
from deskhand.conversations import attachments
from deskhand.conversations.log import Log
from deskhand.documents.images import as_small_jpeg
from deskhand.documents.workers import in_worker
from deskhand.errors import NotFound
from deskhand.http.downloads import download

_PREVIEW_PIXELS = 640


def add_file_route(
    router: APIRouter, path: str, log: Log, secret_of: Callable[[], Awaitable[str]]
) -> None:
    @router.get(path + "/files/{id}/{expires}/{signature}", response_class=Response)
    async def get_line_file(
        id: str, expires: str, signature: str, preview: bool = False
    ) -> Response:
        """Return a file that was sent on LINE. Its signed address takes the place of a token."""
        secret = await secret_of()
        is_signed = secret and is_same(signature, files.signature(secret, id, expires))
        if not is_signed or int(expires) < log.clock():
            raise NotFound("This link is wrong or has expired. Ask for the file again.")
        file, data = await attachments.load(log, None, id)
        if preview:
            small = await in_worker(as_small_jpeg, data, _PREVIEW_PIXELS)
            return download("preview.jpg", "image/jpeg", small)
        return download(file.name, file.type, data)
