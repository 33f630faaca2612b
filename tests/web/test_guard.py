import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from deskhand.config.web import WebSettings
from deskhand.errors import AddressNotAllowed, InvalidProject, InvalidUrl
from deskhand.web.address import parse_address
from deskhand.web.guard import Guard


def allows(guard, url):
    """Decided from the text alone: nothing is resolved or connected to."""
    try:
        guard.check(parse_address(url))
    except AddressNotAllowed:
        return False
    return True


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "2130706433", "0x7f.1", "0177.0.0.1", "127.1", "①②⑦.0.0.1", "127.0.0.1."),
        *("0", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *("[::1]", "[::]", "[fe80::1]", "[fd00::1]", "[ff02::1]", "[::ffff:10.0.0.1]"),
        *("[::10.0.0.1]", "[64:ff9b::10.0.0.1]", "[2002:a00:1::]", "[fec0::1]"),
        *("localhost", "LOCALHOST.", "shop.localhost", "shop.example@127.0.0.1"),
        "127.0.0.1\\@shop.example",
    ],
)
def test_addresses_that_are_not_public(host):
    assert not allows(Guard(), f"http://{host}/")


@pytest.mark.parametrize("host", ["shop.example", "11.0.0.1", "[2a00::1]", "[64:ff9b::11.0.0.1]"])
def test_public_addresses(host):
    assert allows(Guard(), f"http://{host}/")


def test_allowed_hosts_with_and_without_a_port():
    guard = Guard(" 10.0.0.1:80, ::1 ,LocalHost:8000,")
    assert all(
        allows(guard, f"http://{host}") for host in ("10.0.0.1", "[::1]:5", "localhost:8000")
    )
    assert not any(allows(guard, f"https://{host}") for host in ("10.0.0.1", "localhost:8001"))
    with pytest.raises(InvalidProject, match="host:port"):
        Guard("10.0.0.0/8")


def test_domain_lists_cover_subdomains_and_nothing_else():
    settings = WebSettings(
        allow_domains=["*.Shop.example", "чай.рф"], deny_domains=["x.shop.example"]
    )
    guard = Guard("", settings.allow_domains, settings.deny_domains)
    assert all(allows(guard, url) for url in ("shop.example", "a.SHOP.example./b", "www.чай.рф"))
    refused = ("myshop.example", "shop.example.other.example", "y.x.shop.example.")
    assert not any(allows(guard, url) for url in refused)
    with pytest.raises(ValidationError, match="no port or path"):
        WebSettings(deny_domains=["shop.example/admin"])


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "tea",
            "green tea",
            "/faq",
            "http://",
            "http://a b/",
            "http://a:99999/",
            "a@b.example",
        ),
        *("file:///notes.txt", "ftp://shop.example/", "javascript:go()", "data:text/plain,a"),
        *("http://\ud800.example/", "http://shop.example/" + "a" * 9000),
    ],
    ids=lambda text: ascii(text)[:30],
)
def test_what_is_not_a_web_address(text):
    with pytest.raises(InvalidUrl):
        parse_address(text)


@given(st.text("ab.:/@[]%#?\\ 01xч\x00\n", max_size=20))
def test_an_address_reads_back_as_itself(rest):
    try:
        address = parse_address(f"http://{rest}")
    except InvalidUrl:
        return
    again = parse_address(str(address))
    assert (again.host, again.port, again.target) == (address.host, address.port, address.target)


async def test_no_request_reaches_a_host_that_is_not_allowed(web, site, other_site, names):
    names["inside.example"] = "127.0.0.1"
    private = other_site.page("/", "<p>Private.</p>")
    by_name = f"http://inside.example:{other_site.port}/"
    meta = site.page("/meta", f'<meta http-equiv=refresh content="0;url={private}">')
    for url in (private, by_name, site.redirect("/a", private), site.redirect("/b", by_name), meta):
        with pytest.raises(AddressNotAllowed, match="DESKHAND_ALLOW_HOSTS"):
            await web.browse(url)
    assert other_site.requests == []


async def test_the_connection_goes_to_the_address_that_was_checked(make_web, site, names):
    answers = ["127.0.0.1"]
    names["shop.example"] = answers.pop
    site.page("/", "<p>Arrived.</p>")
    web = make_web(env={"DESKHAND_ALLOW_HOSTS": "shop.example"})
    assert "Arrived." in await web.browse(f"http://shop.example:{site.port}/")


async def test_a_proxy_in_the_environment_is_not_used(web, site, other_site, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other_site.origin)
    assert "Arrived." in await web.browse(site.page("/", "<p>Arrived.</p>"))
    assert other_site.requests == []


async def test_guards_hold_for_cached_pages_and_all_their_hops(make_web, site, other_site, names):
    names["inside.example"] = "127.0.0.1"
    other_site.page("/", "<p>Private.</p>")
    by_name = f"http://inside.example:{other_site.port}/"
    urls, both = (by_name, site.redirect("/a", by_name)), f"{site.host},inside.example"
    for url in urls:
        await make_web(env={"DESKHAND_ALLOW_HOSTS": both}).browse(url)
    denying = make_web(env={"DESKHAND_ALLOW_HOSTS": both}, deny_domains=["inside.example"])
    for web in (make_web(), denying):
        for url in urls:
            for call in (web.browse(url), web.browse(url, "new"), web.recall(url)):
                with pytest.raises(AddressNotAllowed):
                    await call
    with pytest.raises(AddressNotAllowed, match="deny_domains"):
        await denying.browse(urls[1], refresh=True)
    assert len(other_site.requests) == 2


async def test_a_variable_may_give_domains_but_not_none(make_web):
    env = {"OURS": "Shop.example, blog.example", "SHOP": "shop.example", "NONE": ""}
    guard = make_web(env=env, allow_domains=["${OURS}"], deny_domains=["old.${SHOP}"]).guard
    hosts = ["shop.example", "old.shop.example", "other.example"]
    assert [guard.rules_out(host) for host in hosts] == [False, True, True]
    for variable in ("${NONE}", "${UNSET}"):
        with pytest.raises(InvalidProject):
            make_web(env=env, allow_domains=[variable]).admit("https://other.example", None)
