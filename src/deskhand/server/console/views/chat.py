"""The test chat beside an agent's settings. It talks in a sandbox."""

from collections.abc import AsyncIterator

from starlette.responses import Response

from deskhand.agents import Reply, TextDelta, ToolStarted
from deskhand.agents.replies import OnEvent, ToolCall
from deskhand.http.events import event, event_stream
from deskhand.server.console.error_texts import error_text, for_script
from deskhand.server.console.rendering import render
from deskhand.server.console.request import ConsoleRequest, Pages
from deskhand.server.console.views.sandbox import open_sandbox
from deskhand.server.turns import Happening

pages = Pages("admin")


@pages.post("/agents/{agent}/chat")
async def chat(request: ConsoleRequest) -> Response:
    async def take_turn(on_event: OnEvent | None) -> Reply:
        agent = request.asked("agent")
        async with open_sandbox(request, f"agents/{agent}") as trial:
            return await trial.chat(
                *(agent, request.sent("text")),
                customer=request.sent("customer").strip() or None,
                conversation=request.sent("conversation") or None,
                on_event=on_event,
            )

    return event_stream(_events(await request.turns.stream(take_turn)))


async def _events(happenings: AsyncIterator[Happening]) -> AsyncIterator[bytes]:
    async for each in happenings:
        if isinstance(each, TextDelta):
            yield event(vars(each), "text")
        elif isinstance(each, ToolStarted | ToolCall):
            call = {"result": None, **vars(each)}
            kind = "tool_started" if call["result"] is None else "tool_call"
            yield event({"html": render("tool_call.html", call=call).decode()}, kind)
        elif isinstance(each, Reply):
            ending = {"text": each.text, "conversation": each.conversation}
            yield event(ending | {"failure": each.error and error_text(each.error)}, "done")
        else:
            yield event(for_script(each).to_json(), "error")
