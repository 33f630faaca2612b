import pytest

from deskhand.config.environment import Environment
from deskhand.config.folder import read_folder
from deskhand.errors import InvalidProject
from deskhand.project.validation import load
from tests.support.projects import refused, write_project


def mistakes(folder, files):
    with pytest.raises(InvalidProject) as caught:
        load(read_folder(write_project(folder, files)))
    return caught.value.message.splitlines()


def test_every_mistake_is_reported_at_once_with_its_line_and_nearest_name(tmp_path):
    settings = """\
        name: shop
        model: antropic:some-model
        data:
          default_ttl: 30
          collections:
            orders: {write_onse: true}
            leads:
              schema: {$ref: "https://schemas.example/lead"}
        """
    agent = """\
        instruction: Help.
        model: {name: m, base_ulr: x}
        data:
          read: [orders]
          own_only: [order]
        tools:
          - browse_url
          - brows_url
        """
    found = mistakes(tmp_path, {"deskhand.yaml": settings, "agents/a.yaml": agent})
    expected = [
        ("agents/a.yaml:1", "'instructions' is missing"),
        ("agents/a.yaml:1", "Did you mean 'instructions'?"),
        ("agents/a.yaml:2", "'model.base_url' is missing"),
        ("agents/a.yaml:2", "Did you mean 'base_url'?"),
        ("agents/a.yaml:5", "Did you mean 'orders'?"),
        ("agents/a.yaml:8", "Did you mean 'browse_url'?"),
        ("deskhand.yaml:2", "anthropic"),
        ("deskhand.yaml:4", "not a duration"),
        ("deskhand.yaml:6", "Did you mean 'write_once'?"),
        ("deskhand.yaml:8", "remote references"),
    ]
    for line, (place, cause) in zip(found, expected, strict=True):
        assert line.startswith(f"{place}: ")
        assert cause in line


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("instructions: a\ndata: {}", 2, "never means all"),
        ("instructions: a\ndata:\n  read: ['*']", 3, "wildcards"),
        ("instructions: a\ndata:\n  read: orders", 3, "a list"),
        (f"instructions: a\ndata:\n  read: {[f'c{n}' for n in range(21)]}", 3, "the most is 20"),
        ("instructions: a\ninstructions: b", 2, "duplicate key"),
        ("instructions: a\ndata:\n\tread: [a]", 3, "tab"),
        ("instructions: Say: hello", 1, "quotes"),
        ("tools: [browse_url\ninstructions: a\n\n", 1, "not valid YAML"),
        ("instructions: &a [*a]", 1, "aliases"),
        ("instructions: !!python/name:os.system x", 1, "not valid YAML"),
        ("instructions: a\nlimits:\n  time: ${SLOW}", 3, "${SLOW} cannot stand here"),
        ("- a list", 1, "keys with values"),
        ("", 1, "'instructions' is missing"),
        ("# Чай\ninstructions: a".encode("cp1251"), 1, "UTF-8"),
        pytest.param("#" * 2_000_000, 1, "over 1 MB", id="huge"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, text, line, cause):
    [found] = mistakes(tmp_path, {"agents/a.yaml": text})
    assert found.startswith(f"agents/a.yaml:{line}: ")
    assert cause in found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    files = {
        "agents/чай.yml": "instructions: |\r\n  Чай\r\n  ชา\r\ntools:\r\n".encode(encoding),
        "agents/._чай.yml": b"\0\5",
        ".env": "export SHOP_WORD='чай $HOME'\r\n".encode(encoding),
    }
    definition = load(read_folder(write_project(tmp_path, files)))
    assert definition.agents["чай"].instructions == "Чай\nชา"
    assert Environment.of_folder(tmp_path).fill("${SHOP_WORD}") == "чай $HOME"


@pytest.mark.parametrize("name", ["Tea Shop", "shop.example.com", "Чайная 2", 2026])
def test_a_projects_name_may_be_several_words(tmp_path, name):
    files = read_folder(write_project(tmp_path, {"deskhand.yaml": {"name": name}}))
    assert load(files).settings.name == str(name)


@pytest.mark.parametrize("name", ["", "..", "shop ", "a/b", "{shop}", "a" * 65])
def test_a_projects_name_must_fit_in_an_address(tmp_path, name):
    [found] = mistakes(tmp_path, {"deskhand.yaml": {"name": name}})
    assert "not a valid name" in found


def test_an_unset_variable_is_named_when_it_is_used():
    with refused("invalid_project", "SHOP_KEY"):
        Environment({}).fill("Bearer ${SHOP_KEY}")
