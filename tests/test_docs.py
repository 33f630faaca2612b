"""The manual's examples are run, and its lists are held to the code in both directions."""

import inspect
import re
import shlex
from importlib import import_module
from operator import attrgetter
from typing import get_args

import pytest
from fastapi.routing import iter_route_contexts
from pydantic import TypeAdapter
from ruamel.yaml import YAML
from typer.main import get_command

from deskhand import Project, errors
from deskhand.cli import app
from deskhand.config.agent import AgentSettings
from deskhand.config.base import Section
from deskhand.config.process import ProcessSettings
from deskhand.config.scenario import Scenario
from deskhand.project.settings import settings_type
from deskhand.server.app import create_app
from tests.support.manual import INDEX, PAGES, ROOT, Page, code_in
from tests.support.projects import deskhand, write_file, write_project


@pytest.mark.parametrize(
    "page", ["processes.md", "publications.md", "records.md", "transactions.md"]
)
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    write_project(tmp_path, {})
    run_id, commands = "", 0
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", PAGES[page].path.read_text(), re.DOTALL):
        if kind == "yaml":
            write_file(tmp_path / block.splitlines()[0].removeprefix("# "), block)
        for command, shown in re.findall(
            r"^\$ deskhand (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE
        ):
            result = deskhand(tmp_path, *shlex.split(command.replace("RUN", run_id)))
            pattern = re.escape(shown).replace("…", ".*").replace("RUN", r"(\w+)")
            match = re.fullmatch(pattern, result.stdout)
            assert match, (command, result)
            run_id, commands = match[1] if match.groups() else run_id, commands + 1
    assert commands >= 4


# Commands

CLI = get_command(app)


def subcommands(command):
    return getattr(command, "commands", {})


def leaves(command, words=()):
    if not subcommands(command):
        yield words, command
    for name, inner in subcommands(command).items():
        yield from leaves(inner, (*words, name))


def flags_of(command):
    """Each by its first spelling."""
    options = [each for each in command.params if each.param_type_name == "option"]
    return {option.opts[0] for option in options if not option.hidden}


def parsed(usage):
    """The words that name a command, that command, and the flags that it is given."""
    command, words, flags = CLI, (), set()
    for word in re.sub(r"'[^']*'|\"[^\"]*\"|[\[\]]", " ", usage).split():
        if word in subcommands(command):
            command, words, flags = subcommands(command)[word], (*words, word), set()
        elif re.fullmatch(r"--?[A-Za-z][a-z-]*", word):
            flags.add(word)
        elif word in ("#", "|", "&", "&&", ">", "<"):
            break
    return words, command, flags


def test_the_table_of_commands_has_each_command_with_each_flag():
    listed = map(parsed, PAGES["project.md"].listed(r".* \| Does$"))
    assert {words: flags for words, _, flags in listed} == {
        words: flags_of(command) for words, command in leaves(CLI)
    }
    [usage] = [span for span in PAGES["project.md"].spans if span.endswith(" COMMAND")]
    assert parsed(usage)[2] == flags_of(CLI)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_that_a_page_shows_exists(page):
    shown = "\n".join(PAGES[page].spans + PAGES[page].blocks("console", "sh"))
    for usage in re.findall(r"(?:^|\$ |\$\(|&& )deskhand (.*)", shown, re.MULTILINE):
        words, command, flags = parsed(usage)
        known = {"--help", *(flag for option in command.params for flag in option.opts)}
        assert flags <= known, usage
        if subcommands(command):
            rest = re.sub(r"-C \S+", "", usage).split()
            assert all(word in words for word in rest if word[0].islower()), usage


# Settings

FILES = (settings_type(), AgentSettings, ProcessSettings, Scenario)
PAGES_OF_MODULE = {
    "settings": ["project.md", "processes.md", "conversations.md"],
    "agent": ["agents.md"],
    "data": ["data.md", "agents.md"],
    "handoff": ["handoff.md"],
    "mcp": ["tools.md"],
    "channels": ["channels.md", "widget.md"],
    "process": ["processes.md", "webhooks.md"],
    "nodes": ["nodes.md"],
    "scenario": ["scenarios.md"],
}


def sections_in(kind, found):
    if isinstance(kind, type) and issubclass(kind, Section) and kind not in found:
        found.append(kind)
        kind.model_rebuild()
        for field in kind.model_fields.values():
            sections_in(field.annotation, found)
    for inner in get_args(kind):
        sections_in(inner, found)
    return found


def pages_of(section):
    package, _, module = section.__module__.rpartition(".")
    if package.endswith((".line", ".telegram", ".whatsapp")):
        module = package.rpartition(".")[2]
    elif package.startswith("deskhand.channels") or section.__name__ == "ChannelSettings":
        module = "channels"
    return PAGES_OF_MODULE.get(module, [f"{module}.md"])


SECTIONS = sections_in(tuple[FILES], [])


@pytest.mark.parametrize("section", SECTIONS, ids=attrgetter("__name__"))
def test_every_setting_is_on_the_page_of_its_topic(section):
    code = [text for p in pages_of(section) for text in PAGES[p].spans + PAGES[p].blocks("yaml")]
    assert set(section.spelled_keys()) - set(re.findall(r"\w+", " ".join(code))) == set()


@pytest.mark.parametrize("page", sorted({page for each in SECTIONS for page in pages_of(each)}))
def test_every_setting_in_a_table_exists_and_has_the_default_that_it_shows(page):
    sections = [section for section in SECTIONS if page in pages_of(section)]
    keys = {key for section in sections for key in section.spelled_keys()}
    assert {
        span.split(":")[0] for span in PAGES[page].listed("Key\\b(?! . Model)|Setting|Rule")
    } <= keys
    for [name], shown in (
        map(code_in, row[:2]) for row in PAGES[page].rows("(Key|Setting).*Default")
    ):
        for section in (each for each in sections if shown and name in each.model_fields):
            field, given = section.model_fields[name], YAML(typ="safe").load(shown[0])
            read = TypeAdapter(field.rebuild_annotation()).validate_python(given)
            assert read == field.get_default(call_default_factory=True), name


@pytest.mark.parametrize("page", PAGES)
def test_every_example_of_settings_is_valid(page):
    required = {"name": "shop", "instructions": "Help.", "nodes": [{"stop": 1}]}
    required |= {"steps": [{"run": {"process": "p"}, "output": 1}]}
    for block in PAGES[page].blocks("yaml"):
        given, mistakes = YAML(typ="safe", pure=True).load(block), []
        given = {"nodes": given} if isinstance(given, list) else given
        for file in FILES:
            rest = {key: value for key, value in required.items() if key in file.model_fields}
            try:
                file.model_validate(rest | given)
            except ValueError as mistake:
                mistakes.append(mistake)
        assert len(mistakes) < len(FILES), (block, mistakes)


def test_the_manual_and_the_code_name_the_same_variables():
    variable = r"\b(?:DESKHAND|JINA|BROWSE_URL)_[A-Z_]+"
    source = "".join(path.read_text() for path in ROOT.glob("src/**/*.py"))
    manual = "".join(page.path.read_text() for page in PAGES.values() if page.path.parent != ROOT)
    assert set(re.findall(variable, manual)) == set(re.findall(variable, source))


# Errors, routes and Python


def kinds_of(error):
    return [kind for inner in error.__subclasses__() for kind in (inner, *kinds_of(inner))]


def test_the_tables_of_errors_have_each_code():
    codes = {kind.code for kind in kinds_of(errors.DeskhandError) if hasattr(kind, "code")}
    listed = PAGES["errors.md"].listed("Code") + PAGES["web.md"].listed("Code")
    assert set(listed) == codes
    assert {code for page in PAGES.values() for code in page.listed("Code")} == codes


@pytest.fixture
async def shop(tmp_path):
    async with Project.open(write_project(tmp_path, {})) as project:
        yield project


def route(method, path):
    """With `*` for whatever stands for a name, and without the API's prefix."""
    path = re.sub(r"(?<=/)(\{.*?\}|[A-Z]+|shop)(?=/|$)", "*", path.partition("?")[0])
    return method, path.removeprefix("/api/projects/*")


async def test_the_manual_and_the_server_have_the_same_routes(shop):
    server = create_app(shop)
    served, for_programs = set(), set()
    for each in iter_route_contexts(server.routes):
        found = {route(method, each.path) for method in each.methods or []}
        served |= found
        if getattr(each, "include_in_schema", False) or each.path.startswith("/widget"):
            for_programs |= {one for one in found if one[0] not in ("HEAD", "OPTIONS")}
    spans = (re.fullmatch(r"([A-Z]+) (/\S*)", span) for p in PAGES.values() for span in p.spans)
    documented = {route(*match.groups()) for match in spans if match}
    assert for_programs - documented == set()
    assert documented - served == set()


def check_member(owner, usage):
    name, _, arguments = usage.partition("(")
    member = attrgetter(name)(owner)
    if arguments:
        named = re.findall(r"(\w+)(?:=\w*)?", arguments)
        assert set(named) <= set(inspect.signature(member).parameters), usage


async def test_every_public_name_exists_with_its_arguments(shop):
    for usage in PAGES["python.md"].listed("Member"):
        check_member(shop, usage)
    for usage in PAGES["data.md"].listed(r"Operation \| Result"):
        check_member(shop.records, usage)
    for [module], usages, _ in (map(code_in, row) for row in PAGES["python.md"].rows("Module")):
        for usage in usages:
            check_member(import_module(module), usage)
        exported, listed = set(import_module(module).__all__), {u.split("(")[0] for u in usages}
        assert listed == exported if module == "deskhand" else listed <= exported


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for link in PAGES[page].links:
        if not re.match(r"[a-z]+:", link):
            file, _, anchor = link.partition("#")
            target = PAGES[page].path.parent / file if file else PAGES[page].path
            assert target.exists(), link
            assert not anchor or anchor in Page(target).anchors, link


def test_the_index_lists_every_page():
    pages = {path.name for path in ROOT.glob("docs/*.md") if path != INDEX.path}
    assert pages - set(INDEX.links) == set()
