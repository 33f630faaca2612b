"""Setting up each channel, and seeing whether it works."""

from dataclasses import dataclass
from typing import Any, Literal

from starlette.responses import Response

from deskhand.channels import Channel
from deskhand.channels.fields import fields_of
from deskhand.channels.widget.settings import allowed_origins, parse_origin
from deskhand.config.definition import Definition
from deskhand.conversations.channel_events import ChannelHealth
from deskhand.errors import DeskhandError, InvalidArguments, InvalidProject, NotFound
from deskhand.project.channel_editor import written_section
from deskhand.server.console import channel_form
from deskhand.server.console.addresses import address
from deskhand.server.console.conflicts import SettingsEdit
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest, Pages

pages = Pages("admin")


@dataclass(frozen=True)
class Status:
    """This is what customers meet now, and how the draft differs from it."""

    state: Literal["absent", "off", "no_secret", "on"]
    agent: str | None
    unset: list[str]
    """The live settings need these secrets, and this server has none for them."""
    change: str | None
    health: ChannelHealth


async def _status(request: ConsoleRequest, channel: Channel[Any], draft: Definition) -> Status:
    project, name = request.project, channel.name
    live = await project.definition()
    now, drafted = (getattr(each.settings.channels, name) for each in (live, draft))
    secrets = (each for each in fields_of(channel.settings_type) if each.kind == "secret")
    found = (project.channel_editor.secret(live, name, each) for each in secrets)
    unset = [each.variable for each in found if each.state == "unset"]
    change = "added" if not now else "removed" if not drafted else "changed"
    return Status(
        "absent" if not now else "off" if not now.enabled else "no_secret" if unset else "on",
        now and now.agent,
        unset,
        change if now != drafted else None,
        await project.messaging.log.channel_events.health(name),
    )


async def _draft(request: ConsoleRequest) -> tuple[Definition, InvalidProject | None]:
    """A draft with mistakes must not hide the state of what is live."""
    editor, live = request.project.editor, await request.project.definition()
    try:
        return editor.definition() if editor.has_folder else live, None
    except InvalidProject as mistakes:
        return live, mistakes


def _channel(request: ConsoleRequest) -> Channel[Any]:
    if not (channel := request.project.messaging.channels.get(request.asked("channel"))):
        raise NotFound("There is no such page.")
    return channel


def _own_origin(request: ConsoleRequest) -> str:
    try:
        return parse_origin(f"{request.http.url.scheme}://{request.http.url.netloc}")
    except ValueError as error:
        raise InvalidArguments(str(error)) from None


@pages.get("/channels")
async def channels(request: ConsoleRequest) -> Response:
    draft, mistakes = await _draft(request)
    known = request.project.messaging.channels
    statuses = {name: await _status(request, each, draft) for name, each in known.items()}
    return await request.show("channels.html", statuses=statuses, mistakes=mistakes)


@pages.get("/channels/{channel}")
async def channel_page(request: ConsoleRequest) -> Response:
    return await _channel_page(request)


async def _channel_page(request: ConsoleRequest, **editing: Any) -> Response:
    channel, (draft, mistakes) = _channel(request), await _draft(request)
    fields, origin = list(fields_of(channel.settings_type)), _own_origin(request)
    opened = channel_form.entries_of(draft, channel.name, fields)
    is_new = not written_section(draft, channel.name)
    offered = {"enabled": True, "agent": next(iter(draft.agents), ""), "origins": origin}
    stored: dict[str, Any] = {
        "form": opened | (offered if is_new else {}),
        "opened": opened,
        "meanwhile": {},
    }
    return await request.show(
        "channel.html",
        channel=channel,
        status=await _status(request, channel, draft),
        origin=origin,
        fields=fields,
        secrets={
            each.name: request.project.channel_editor.secret(draft, channel.name, each)
            for each in fields
            if each.kind == "secret"
        },
        agents=list(draft.agents),
        is_new=is_new,
        mistakes=mistakes,
        **stored | editing,
    )


@pages.post("/channels/{channel}")
async def save(request: ConsoleRequest) -> Response:
    project, channel = request.project, _channel(request)
    fields, (before, mistakes) = list(fields_of(channel.settings_type)), await _draft(request)
    current = channel_form.entries_of(before, channel.name, fields)
    edit = SettingsEdit.of(request, channel_form.sent_entries(request, fields), current)
    secrets = channel_form.sent_secrets(request, fields)
    retype = any(secrets.values())
    if mistakes:
        # The draft broke after the form was opened. It can be sent again once that is mended.
        typed = {"form": edit.mine, "opened": edit.opened}
        return await _channel_page(request, error=mistakes, retype=retype, **typed)
    try:
        changes = channel_form.as_settings(edit.changes(), fields) | secrets
        if not written_section(before, channel.name) and changes:
            changes["enabled"] = None if edit.mine["enabled"] else False
        variables = project.channel_editor.change(channel, changes)
    except DeskhandError as error:
        return await _channel_page(request, error=error, retype=retype, **edit.shown_again())
    drafted = project.editor.definition().settings != before.settings
    said = [_("Saved to the draft.")] if drafted else []
    if variables:
        said.append(_("Saved in .env: {names}.", names=", ".join(variables)))
    return request.go(address("channels", channel.name), " ".join(said) or _("No changes."))


@pages.post("/channels/{channel}/check")
async def check(request: ConsoleRequest) -> Response:
    """Ask the messenger whose token the draft has, so that a wrong one is never published."""
    channel, (draft, _mistakes) = _channel(request), await _draft(request)
    settings = getattr(draft.settings.channels, channel.name)
    if settings is None:
        return request.go(address("channels", channel.name))
    try:
        account = await channel.account_name(settings)
    except DeskhandError as error:
        return await _channel_page(request, refusal=error)
    notice = _("The token works. It belongs to {account}.", account=account)
    return request.go(address("channels", channel.name), notice)


@pages.get("/try-widget")
async def try_widget(request: ConsoleRequest) -> Response:
    """Show the live widget. The console is a site like any other, so it must be listed."""
    project, origin = request.project, _own_origin(request)
    draft, _mistakes = await _draft(request)

    def works_here(definition: Definition) -> bool:
        settings = getattr(definition.settings.channels, "widget", None)
        listed = allowed_origins(settings, project.environment) if settings else set()
        return bool(settings and settings.enabled and origin in listed)

    return await request.show(
        "try_widget.html",
        origin=origin,
        works=works_here(await project.definition()),
        will_work=works_here(draft),
    )
