import pytest

from deskhand.config.document import Document
from deskhand.config.mcp import McpServer
from tests.support.projects import refused


def read(text):
    return Document("deskhand.yaml", text).parse(McpServer)


def test_numbers_and_flags_reach_a_program_as_text():
    server = read("{command: crm, args: [--port, 8080], env: {DEBUG: true}}")
    assert (server.args, server.env) == (["--port", "8080"], {"DEBUG": "true"})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{}", "Give either 'url'"),
        ("{url: 'http://localhost', command: crm}", "Give either 'url'"),
        ("{url: localhost/mcp}", "Write the whole address"),
        ("{url: '${CRM}', env: {A: b}}", "go with 'command'"),
        ("{command: crm, headers: {A: b}}", "go with 'url'"),
        ("{url: '${CRM}', headers: {Api Key: b}}", "cannot name a header"),
        ("{comand: crm}", "Did you mean 'command'"),
        ("{command: crm, args: --fast}", "Expected a list"),
    ],
)
def test_mistakes_are_explained(text, said):
    with refused("invalid_project", said):
        read(text)
