import html
import json
import re

import pytest

from deskhand.config.document import Document
from tests.server.console.test_agents import FORM, hidden_on
from tests.support.projects import write_file


@pytest.fixture
def folder(shop):
    """Give the shop's folder, and put its files back afterwards."""
    root = shop.server.folder

    def files():
        kinds = ("agents", "processes", "functions", "scenarios")
        return [root / "deskhand.yaml", *(p for kind in kinds for p in root.glob(f"{kind}/*"))]

    before = {path: path.read_bytes() for path in files()}
    yield root
    for path in files():
        path.unlink()
    for path, content in before.items():
        path.write_bytes(content)


def text_on(page):
    return html.unescape(
        re.search(r'<textarea name="text".*?>\n(.*?)</textarea>', page.text, re.S)[1]
    )


def version_on(page):
    return hidden_on(page)["version"]


def marked_lines(page):
    return [int(line) for line in re.findall(r'class="bad" data-line="(\d+)"', page.text)]


def test_each_kind_of_file_is_made_valid_and_once(owner, folder):
    for kind in ("agents", "processes", "functions", "scenarios"):
        assert "Added to the draft" in owner.post(f"/console/draft/{kind}", name="чай").text
    again = owner.post("/console/draft/processes", name="Чай")
    assert again.status_code == 400 and 'value="Чай"' in again.text
    assert "mended" not in again.text and again.text.count(">чай</a>") == 4
    assert owner.post("/console/draft/functions", name="a-b").status_code == 400
    assert owner.post("/console/draft/files", name="a").status_code == 404
    assert owner.get("/console/draft/project/.env").status_code == 404
    assert owner.post("/console/draft/project/.env", text="A=1", version="").status_code == 404


def test_a_text_is_saved_only_without_mistakes_and_over_the_version_that_was_seen(owner, folder):
    file, address = folder / "processes/p.yaml", "/console/draft/processes/p.yaml"
    file.write_bytes(b"nodes:\r\n  - stop: 1\r\n")
    version = version_on(owner.get(address))
    wrong = 'nodes:\n  - wait: 1m\n  - stop: "{{ nodes.x }}"\n'
    refused = owner.post(address, text=wrong, version=version)
    assert (marked_lines(refused), text_on(refused)) == ([3], wrong)
    checked = owner.post(f"{address}/check", text=wrong)
    assert marked_lines(checked) == [3] and 'id="node-1"' in checked.text

    file.write_bytes(b"nodes:\r\n  - stop: theirs\r\n")
    conflict = owner.post(address, text="nodes:\n  - stop: mine\n", version=version)
    assert conflict.status_code == 412 and "-  - stop: theirs" in conflict.text
    assert b"theirs" in file.read_bytes()
    owner.post(address, text=text_on(conflict), version=version_on(conflict))
    assert file.read_bytes() == b"nodes:\r\n  - stop: mine\r\n"


def test_an_unsaved_process_runs_in_a_sandbox(owner, api, folder):
    (folder / "processes/p.yaml").write_text("nodes: [stop: saved]")
    text = """
        input: {properties: {n: {type: integer}}}
        nodes:
          - wait: 2d
          - approval: {question: Sure}
          - data: {op: set, collection: tried, key: k, value: "{{ input.n + 1 }}"}
          - http: {url: "http://127.0.0.1:9/hook", json: {}}
        """
    address, form = "/console/draft/processes/p.yaml/try", {"text": text, "input.n": "41"}
    page = owner.post(address, **form, approve="on").text
    assert page.count('<li class="done">') == 4
    assert re.search(r"tried/k.*\+ 42.*would send.*127.0.0.1:9/hook", page, re.DOTALL)
    assert api.get("/collections/tried/records/k").status_code == 404
    assert "The answer was no" in owner.post(address, **form).text
    assert owner.post(address, text="nodes: [").status_code == 409


def test_a_secret_is_neither_shown_nor_written(owner, folder):
    file, address = folder / "processes/p.yaml", "/console/draft/processes/p.yaml"
    file.write_text(
        "trigger: {webhook: {secret: hunter22}}  # token: hunter33\n"
        "nodes:\n  - http: {url: 'http://127.0.0.1:9', headers: {X-Api-Key: 'hunter 44'}}\n"
    )
    before, page = file.read_text(), owner.get(address)
    assert "hunter" not in page.text
    tried = owner.post(f"{address}/try", text=text_on(page), json="{}").text
    assert "X-Api-Key" in tried and "hunter" not in tried
    saved = owner.post(address, text=f"{text_on(page)}output: 1\n", version=version_on(page))
    assert file.read_text() == f"{before}output: 1\n"
    typed = re.sub(r"hidden-secret-\w+", "fresh", text_on(saved), count=1)
    assert marked_lines(owner.post(address, text=typed, version=version_on(saved))) == [1]
    file.write_text("trigger: {webhook: {token: 7654321}}\nnodes: [stop: 1]")
    listed = owner.get("/console/draft").text
    assert "Expected text" in listed and "7654321" not in listed
    file.write_text(f"{before}  oops: [")
    assert "hunter" not in owner.get(address).text


def test_broken_settings_are_mended_but_start_no_program(owner, folder):
    file, address = folder / "deskhand.yaml", "/console/draft/project/deskhand.yaml"
    good = file.read_text()
    file.write_text(f"{good}web: [")
    assert f"{address}?line=" in owner.get("/console/knowledge").text
    version = version_on(owner.get(address))
    for text in (f"{good}mcp_servers: {{a: {{command: echo}}}}", good.replace("shop", "other", 1)):
        assert len(marked_lines(owner.post(address, text=text, version=version))) == 1
    owner.post(address, text=good, version=version)
    assert file.read_text() == good


def test_a_rename_is_followed_and_a_removal_says_what_breaks(owner, folder):
    write_file(folder / "agents/a.yaml", "instructions: Use sync.\nprocesses: [sync]  # Ours\n")
    asked = owner.get("/console/draft/processes/sync.yaml/rename").text
    assert "agents/a.yaml:2" in asked and "Use sync." in asked
    owner.post("/console/draft/processes/sync.yaml/rename", name="copy")
    assert (folder / "agents/a.yaml").read_text().endswith("processes: [copy]  # Ours\n")
    assert "mended" not in owner.get("/console/draft").text

    address = "/console/draft/processes/copy.yaml/remove"
    asked = owner.get(address)
    assert re.search(r"will break.*each.yaml:4.*will lose it.*a.yaml:2", asked.text, re.S)
    assert owner.post(address, version="older").status_code == 412
    removed = owner.post(address, version=version_on(asked))
    assert "There is no process &#39;copy&#39;" in removed.text
    assert (folder / "agents/a.yaml").read_text().endswith("processes: []  # Ours\n")


def test_the_editor_can_be_switched_off(owner, folder):
    address, env = "/console/draft/functions/phone_digits.py", folder / ".env"
    before = env.read_text() if env.exists() else ""
    env.write_text(f"{before}\nDESKHAND_FILE_EDITOR=off\n")
    try:
        assert "readonly>" in owner.get(address).text
        for action in (
            address,
            f"{address}/rename",
            f"{address}/remove",
            "/console/draft/functions",
        ):
            assert owner.post(action, name="other").status_code == 403
    finally:
        env.write_text(before)


def test_a_new_agents_first_collections_switch_its_access_on(owner, folder):
    page = owner.post("/console/agents", name="fresh")
    owner.post(page.url, **hidden_on(page), **FORM, read="orders")
    saved = Document("", (folder / "agents/fresh.yaml").read_text())
    assert saved.at("data") == {"read": ["orders"], "enabled": True}


def test_an_agents_form_keeps_its_typing_whichever_file_has_a_typo(owner, folder):
    file, address = folder / "agents/a.yaml", "/console/agents/a"
    file.write_text("instructions: Hi\nprocesses: [sync]\n")
    hidden = hidden_on(owner.get(address))
    (folder / "processes/sync.yaml").write_text("nodes: [")
    saved = owner.post(address, **hidden, **FORM, processes="sync")
    assert "Sell tea." in file.read_text() and 'value="sync" checked' in saved.text
    assert "/console/draft/processes/sync.yaml?line=1" in saved.text

    file.write_text("instructions: [")
    refused = owner.post(address, **hidden_on(saved), **FORM | {"instructions": "Sell coffee."})
    assert refused.status_code == 409 and "Sell coffee.</textarea>" in refused.text
    assert marked_lines(owner.get(address)) == [1]


def test_the_form_of_a_run_follows_the_schema(manager, api):
    address = "/console/processes/typed"
    page = manager.get(address).text
    assert re.search(r'<select [^>]*name="input.size" required=""', page)
    assert 'type="checkbox" name="input.gift" checked' in page
    assert page.count(">Required<") == 2
    sent = {"input.size": "250", "input.teas": ["green", "black"], "input.count": "many"}
    refused = manager.post(address, **sent)
    assert refused.status_code == 400 and 'value="250" selected' in refused.text
    run = manager.post(address, **sent | {"input.count": "1,000"}).url.path
    given = api.get(run.removeprefix("/console")).json()["input"]
    assert json.dumps(given) == json.dumps(
        {"size": 250, "count": 1000, "gift": False, "teas": ["green", "black"]}
    )
