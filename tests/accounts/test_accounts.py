import asyncio

import pytest

from deskhand import limits
from deskhand.accounts import Accounts, passwords
from deskhand.accounts.tokens import Tokens
from tests.support.projects import refused

PASSWORD = "green tea at four"


@pytest.fixture
def accounts(database, clock):
    return Accounts(database, 1, clock)


async def test_one_first_link_makes_the_admin_and_ends_the_others(accounts, database, clock):
    earlier, link = await accounts.first_link(), await accounts.first_link()
    with refused("invalid_arguments", "10 characters"):
        await accounts.accept(link, "short", "Olga")
    with refused("not_found"):
        await Accounts(database, 2, clock).invited(link)
    session = await accounts.accept(link, PASSWORD, " Olga")
    owner = await accounts.signed_in(session)
    assert (owner.name, owner.role) == ("olga", "admin")
    assert await accounts.first_link() is None
    for spent in (earlier, link):
        with refused("not_found", "used or has expired"):
            await accounts.accept(spent, PASSWORD, "mallory")
    stored = str(
        [await database.fetch(f"SELECT * FROM {t}") for t in ("accounts", "account_sessions")]
    )
    assert PASSWORD not in stored and session not in stored


async def test_links_and_sessions_end(accounts, clock):
    late = await accounts.invite("mali", "manager")
    clock.advance(seconds=limits.ACCOUNT_LINK_SECONDS)
    with refused("not_found"):
        await accounts.invited(late)
    first = await accounts.accept(await accounts.link("Mali"), PASSWORD)
    second = await accounts.change_password("mali", PASSWORD, "black tea at five", "a")
    assert await accounts.signed_in(first) is None
    assert (await accounts.signed_in(second)).role == "manager"
    third = await accounts.sign_in("MALI ", "black tea at five", "a")
    await accounts.sign_out(second)
    assert await accounts.signed_in(second) is None
    await accounts.remove("mali")
    await accounts.invite("mali", "admin")
    assert await accounts.signed_in(third) is None


async def test_an_account_removed_while_its_password_is_checked_gets_no_session(
    accounts, monkeypatch
):
    await accounts.accept(await accounts.invite("mali", "manager"), PASSWORD)
    matches = passwords.matches

    async def slowly(*given):
        await accounts.remove("mali")
        return await matches(*given)

    monkeypatch.setattr(passwords, "matches", slowly)
    with refused("unauthorized"):
        await accounts.sign_in("mali", PASSWORD, "home")


async def test_guesses_sent_together_are_limited_for_a_while(accounts, clock, monkeypatch):
    monkeypatch.setattr(limits, "SIGN_IN_ATTEMPTS_PER_ADDRESS", 2)
    monkeypatch.setattr(limits, "SIGN_IN_ATTEMPTS_PER_NAME", 3)
    await accounts.accept(await accounts.invite("mali", "manager"), PASSWORD)
    guesses = [accounts.sign_in("mali", f"guess {n}", "stranger") for n in range(8)]
    codes = [error.code for error in await asyncio.gather(*guesses, return_exceptions=True)]
    assert sorted(codes) == ["rate_limited"] * 6 + ["unauthorized"] * 2
    assert await accounts.sign_in("mali", PASSWORD, "home")
    with refused("unauthorized"):
        await accounts.sign_in("mali", "guess", "another")
    with refused("rate_limited", "15 min"):
        await accounts.sign_in("mali", "guess", "a third")
    clock.advance(seconds=limits.SIGN_IN_WINDOW_SECONDS)
    session = await accounts.sign_in("mali", PASSWORD, "stranger")
    clock.advance(seconds=limits.SESSION_SECONDS)
    assert await accounts.signed_in(session) is None


@pytest.mark.parametrize("removed", [True, False])
async def test_an_admins_links_end_with_their_role(accounts, removed):
    await accounts.invite("olga", "admin")
    kept = await accounts.invite("ivan", "admin")
    await accounts.invite("mali", "manager")
    links = [await accounts.link("mali", by="olga"), await accounts.invite("x", "admin", by="olga")]
    await accounts.set_role("olga", "admin")
    assert [await accounts.invited(link) for link in links] == ["mali", "x"]
    await (accounts.remove("Olga") if removed else accounts.set_role("Olga", "manager"))
    for link in links:
        with refused("not_found"):
            await accounts.invited(link)
    # Her request may have been under way.
    with refused("forbidden"):
        await accounts.link("ivan", by="olga")
    assert await accounts.invited(kept) == "ivan"


async def test_tokens_are_found_and_revoked_by_their_maker(database):
    tokens, elsewhere = Tokens(database, 1), Tokens(database, 2)
    secret, hers = await tokens.create("admin", by="olga")
    _, other = await tokens.create("chat")
    await elsewhere.create("chat", by="olga")
    assert await tokens.created_by("Olga ") == [hers] == [await tokens.find(secret)]
    assert await tokens.revoke_created_by("Olga") == 1
    assert await tokens.all() == [other] and len(await elsewhere.all()) == 1


async def test_a_form_is_claimed_once_and_forgotten_with_its_session(accounts, database, clock):
    claims = await asyncio.gather(*(accounts.submissions.claim("form") for _ in range(5)))
    assert claims.count(True) == 1
    clock.advance(seconds=limits.SESSION_SECONDS)
    assert await accounts.submissions.claim("another")
    assert len(await database.fetch("SELECT 1 FROM form_submissions")) == 1
