"""What a person does in the inbox: take a conversation, answer, and hand it back."""

from starlette.datastructures import UploadFile
from starlette.responses import Response

from deskhand import limits
from deskhand.config.units import format_size
from deskhand.conversations import attachments
from deskhand.conversations.attachments import Upload
from deskhand.errors import ContentTooLarge, InvalidArguments
from deskhand.http.downloads import download
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number

pages = Pages("staff")


@pages.post("/inbox/take")
async def take(request: ConsoleRequest) -> Response:
    force = bool(request.sent("force"))
    await request.project.handoffs.take(request.asked("id"), request.person, force=force)
    return Response(status_code=204)


@pages.post("/inbox/release")
async def release(request: ConsoleRequest) -> Response:
    await request.project.handoffs.release(request.asked("id"), request.person)
    return Response(status_code=204)


@pages.post("/inbox/read")
async def mark_read(request: ConsoleRequest) -> Response:
    await request.project.handoffs.mark_read(request.asked("id"))
    return Response(status_code=204)


@pages.post("/inbox/messages")
async def send(request: ConsoleRequest) -> Response:
    """Send a reply, or add a note. A repeat with the same `key` does nothing."""
    uploads = await _uploads(request) if request.announces_files else []
    handoffs, id, person = request.project.handoffs, request.asked("id"), request.person
    text, key = request.sent("text"), request.sent("key") or None
    if request.sent("mode") != "note":
        await handoffs.reply(id, person, text, uploads, key)
    elif uploads:
        raise InvalidArguments("A note cannot have attachments.")
    else:
        await handoffs.note(id, person, text, key)
    return Response(status_code=204)


async def _uploads(request: ConsoleRequest) -> list[Upload]:
    """Read the form, unless the sizes in the address are past the limits or not the body's."""
    http = request.http
    sizes = [whole_number("size", each) for each in http.query_params.getlist("file_bytes")]
    attachments.check_count(len(sizes))
    length = whole_number("Content-Length", http.headers.get("content-length", ""))
    if max(sizes) > limits.ATTACHMENT_BYTES or length > sum(sizes) + limits.REQUEST_BYTES:
        size = format_size(limits.ATTACHMENT_BYTES)
        raise ContentTooLarge(f"A file is over {size}, so nothing was sent.")
    request.form = await http.form(max_files=len(sizes), max_fields=10)
    files = [each for each in request.form.getlist("file") if isinstance(each, UploadFile)]
    return attachments.uploads_from(
        [{"name": f.filename, "type": f.content_type, "data": await f.read()} for f in files]
    )


@pages.get("/inbox/attachment")
async def attachment(request: ConsoleRequest) -> Response:
    found, data = await attachments.load(request.project.messaging.log, None, request.asked("file"))
    return download(found.name, found.type, data)
