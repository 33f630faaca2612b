import html
import json
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from deskhand.config.browser import BrowserSecret
from deskhand.config.environment import Environment
from deskhand.web.browser.secrets import BrowserSecrets

ECHOES = [
    str,
    quote,
    quote_plus,
    html.escape,
    json.dumps,
    lambda value: quote(quote_plus(value)),
    lambda value: " ".join(value.split()),
    lambda value: b64encode(value.encode()).decode(),
]


def secrets(**values):
    named = {name: BrowserSecret(site="shop.test", value=f"${{{name}}}") for name in values}
    return BrowserSecrets(named, Environment(values))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab1 %&+\\\"'</.*(жไ😀é\t", max_size=12))
def test_every_echo_of_a_secret_is_masked(middle):
    value = f"Key{middle}End"
    mask = secrets(it=value).mask
    for echo in ECHOES:
        assert mask(f"<{echo(value)}>").replace('"', "").replace("=", "") == "<[secret:it]>"


def test_a_secret_that_begins_with_another_is_masked_whole():
    mask = secrets(short="hunter", long="hunter-two").mask
    assert mask("hunter-two, hunter, hunt") == "[secret:long], [secret:short], hunt"


@pytest.mark.parametrize(
    ("written", "origin"),
    [
        ("Portal.Example.com", "https://portal.example.com"),
        ("https://example.com:443/", "https://example.com"),
        ("http://wiki.corp:8080", "http://wiki.corp:8080"),
        ("пример.рф", "https://xn--e1afmkfd.xn--p1ai"),
    ],
)
def test_a_site_is_an_origin(written, origin):
    assert BrowserSecret(site=written, value="${A}").site == origin


@pytest.mark.parametrize(
    ("site", "value", "cause"),
    [
        ("*.example.com", "${A}", "not a site"),
        ("example.com/login", "${A}", "not a site"),
        ("example.com", "hunter2", "may not stand in a project file"),
    ],
)
def test_a_loose_site_or_a_written_out_value_is_refused(site, value, cause):
    with pytest.raises(ValidationError, match=cause):
        BrowserSecret(site=site, value=value)


def test_a_secret_that_changes_is_masked_in_both_its_values(tmp_path):
    settings = {"card": BrowserSecret(value="${CARD}", site="shop.test")}
    secrets = BrowserSecrets(settings, Environment({}, tmp_path))
    assert secrets.mask("first-value") == "first-value"
    for value in ("first-value", "second-value"):
        (tmp_path / ".env").write_text(f"CARD={value}")
        assert secrets.mask(f"first-value {value}") == "[secret:card] [secret:card]"
