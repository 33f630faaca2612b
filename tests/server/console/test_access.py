import re

import pytest

from deskhand.server.console.views import ALL_PAGES
from tests.support.console import PASSWORD, Person
from tests.support.projects import deskhand

ROUTES = [
    (method, re.sub(r"{\w+}", "1", path))
    for pages in ALL_PAGES
    for method, path, _, _ in pages.views
]
ENTRANCE = ("/console/sign-in", "/console/welcome")
FOR_ADMINS = re.compile(
    "(GET|POST) /console/(overview|draft|agents|knowledge|publications|cache|tokens|accounts).*"
    "|(GET|POST) /console/(channels|try-widget).*"
    "|(GET|POST) /console/(scenarios|sandbox).*"
    "|POST /console/data|(GET|POST) /console/data/1/rules"
)


def test_a_stranger_reaches_only_the_entrance(shop, owner):
    stranger = Person(shop.server.url)
    for method, path in ROUTES:
        if method == "GET" and path not in ENTRANCE:
            assert stranger.get(path).url.path == "/console/sign-in", path
        elif path not in ENTRANCE:
            assert stranger.post(path).status_code == 401, path
    assert Person(shop.server.url).get(shop.server.first_link).status_code == 404


def test_a_manager_reaches_no_page_or_action_of_an_admins(manager):
    for method, path in ROUTES:
        if not path.endswith("sign-out"):
            answer = manager.get(path) if method == "GET" else manager.post(path)
            assert answer.status_code < 500, path
            assert (answer.status_code == 403) == bool(FOR_ADMINS.fullmatch(f"{method} {path}")), (
                path
            )
    page = manager.get("/console/data").text
    assert "/console/agents" not in page and "default_ttl" not in page


def test_no_action_is_taken_without_the_browsers_own_token(owner, manager):
    mine, theirs = owner.csrf, manager.csrf
    for path in (path for method, path in ROUTES if method == "POST"):
        assert owner.http.post(path).status_code == 403, path
        assert owner.http.post(path, data={"csrf": theirs}).status_code == 403, path
        sibling = {"Sec-Fetch-Site": "same-site"}
        assert owner.http.post(path, data={"csrf": mine}, headers=sibling).status_code == 403, path


def test_the_session_is_for_the_console_and_a_token_for_the_api(shop, owner, api):
    policy = owner.get("/console/data").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    [cookie] = owner.http.cookies.jar
    assert cookie.has_nonstandard_attr("HttpOnly")
    with_cookie = {"Cookie": f"{cookie.name}={cookie.value}"}
    assert owner.http.get("/api/projects/shop/runs", headers=with_cookie).status_code == 401
    assert api.get(f"{shop.server.url}/console/data").status_code == 303


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/console/processes", "/console/processes"), ("//127.0.0.1:9/console/", "/console/inbox")],
)
def test_signing_in_goes_on_to_a_page_of_the_console(shop, manager, wanted, reached):
    person = Person(shop.server.url)
    wrong = person.post("/console/sign-in", name="manager", password="not the password")
    assert wrong.status_code == 401 and "not the password" not in wrong.text
    before = list(person.http.cookies.values())
    right = person.post(f"/console/sign-in?next={wanted}", name="Manager", password=PASSWORD)
    assert right.url == shop.server.url + reached
    assert list(person.http.cookies.values()) != before
    person.post("/console/sign-out")
    assert person.get("/console/data").url.path == "/console/sign-in"


def test_a_new_role_or_a_removal_holds_at_once_but_not_on_oneself(shop, owner):
    added = deskhand(
        shop.server.folder, "account", "add", "temp", "--role", "admin", "--url", shop.server.url
    )
    temp = Person(shop.server.url).accept(added.stdout.strip())
    assert temp.post("/console/accounts/remove", name="Temp").status_code == 400
    owner.post("/console/accounts/role", name="temp", role="manager")
    assert temp.get("/console/tokens").status_code == 403
    owner.post("/console/accounts/remove", name="temp")
    assert temp.get("/console/data").url.path == "/console/sign-in"


def test_a_token_is_shown_once_and_works_until_revoked(shop, owner):
    secret = re.search(r'value="(dh_[^"]+)"', owner.post("/console/tokens", role="chat").text)[1]
    assert secret not in owner.get("/console/tokens").text

    def status():
        bearer = {"Authorization": f"Bearer {secret}"}
        return shop.server.client().get("/v1/models", headers=bearer).status_code

    assert status() == 200
    owner.post("/console/tokens/revoke", id=secret.split("_")[1])
    assert status() == 401


def form_id(page, action):
    return re.search(rf'action="{action}".*?name="form_id" value="(\w+)"', page.text, re.DOTALL)[1]


def link_in(page):
    return re.search(r'value="(http[^"]+)"', page.text)[1]


def test_a_form_that_is_sent_again_makes_no_second_secret(shop, owner, api):
    for page, action, form in [
        ("/console/tokens", "/console/tokens", {"role": "chat", "name": "reloaded"}),
        ("/console/accounts", "/console/accounts", {"role": "manager", "name": "reloaded"}),
        ("/console/accounts", "/console/accounts/link", {"name": "reloaded"}),
    ]:
        form["form_id"] = form_id(owner.get(page), action)
        first, again = owner.post(action, **form), owner.post(action, **form)
        assert "data-copy" in first.text and not first.history
        assert "data-copy" not in again.text and "nothing new was made" in again.text
        if "accounts" in action:
            assert Person(shop.server.url).get(link_in(first)).status_code == 200
    assert [each["name"] for each in api.get("/tokens").json()["tokens"]].count("reloaded") == 1


@pytest.mark.parametrize("way", ["remove", "role", "command"])
def test_a_former_admins_links_end_and_their_tokens_are_named(shop, owner, api, way):
    name = f"leaver-{way}"
    leaver = owner.invite(name, "admin")
    link = link_in(leaver.post("/console/accounts/link", name="owner"))
    made = leaver.post("/console/tokens", role="admin", name="their-own")
    bearer = {"Authorization": "Bearer " + re.search(r'value="(dh_[^"]+)"', made.text)[1]}
    api.post("/tokens", json={"role": "chat", "name": "by-their-token"}, headers=bearer)

    if way == "command":
        told = deskhand(shop.server.folder, "account", "remove", name, "--revoke-tokens").stderr
    else:
        told = owner.post(f"/console/accounts/{way}", name=name.upper(), role="manager").text
        assert api.get("/tokens", headers=bearer).status_code == 200
        assert "2 tokens revoked" in owner.post("/console/tokens/revoke-all", by=name).text
    assert "their-own" in told and "by-their-token" in told
    assert Person(shop.server.url).get(link).status_code == 404
    assert api.get("/tokens", headers=bearer).status_code == 401
    assert api.get("/tokens").status_code == 200
