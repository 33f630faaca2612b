"""Acts on the element that a ref names."""

import re
from contextlib import suppress

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as NotReady

from deskhand.errors import AddressNotAllowed, InvalidArguments, suggestion
from deskhand.web.browser.secrets import BrowserSecrets
from deskhand.web.browser.steps import BrowserStep

READY_SECONDS = 5

# One script, in the field's own document. Keystrokes would go wherever the focus is by then, which
# may be another site's frame. A page cannot forge `location`.
_TYPE_SECRET = """(field, {site, value, anyField}) => {
    if (location.origin !== site) return "site";
    const isField = anyField ? field.matches("input, textarea") : field.type === "password";
    if (!isField || field.disabled || field.readOnly) return "field";
    const insert = text => {
        field.focus();
        field.select();
        if (field.getRootNode().activeElement === field)
            document.execCommand("insertText", false, text);
    };
    insert(value);
    if (field.value.replace(/\\s/g, "") === value.replace(/\\s/g, "")) return "typed";
    insert("");
    field.value = "";
    return "changed";
}"""
_OPTIONS = "list => list.options && [...list.options].map(option => [option.label, option.value])"


async def act_on_element(page: Page, step: BrowserStep, secrets: BrowserSecrets) -> None:
    element = await _find(page, step)
    timeout = READY_SECONDS * 1000
    try:
        if step.action == "click":
            await element.click(timeout=timeout, no_wait_after=True)
        elif step.action == "press":
            await element.press(step.key_name, timeout=timeout, no_wait_after=True)
        elif step.action == "select":
            index = await _option_index(element, step.value, secrets)
            await element.select_option(index=index, timeout=timeout)
        elif step.secret:
            await _type_secret(element, step.secret, secrets)
        else:
            await element.fill(step.text or "", timeout=timeout)
    except NotReady:
        raise InvalidArguments(
            "The element is hidden, disabled or covered by something else. "
            "Use read, and close what covers it or choose another element."
        ) from None
    except Error as error:
        # A button may close its own tab.
        if not page.is_closed():
            cause = re.sub(r"^\S+: (Error: )?", "", secrets.mask(error.message)).splitlines()[0]
            raise InvalidArguments(
                f"Cannot {step.action} there: {cause:.200}. Use read, and check the ref."
            ) from None


async def _find(page: Page, step: BrowserStep) -> Locator:
    if step.ref:
        name, element = step.element, page.locator(f"aria-ref={step.element}")
    else:
        name = f"{step.text!r:.80}"
        element = page.get_by_text(step.text or "", exact=True).filter(visible=True).first
    with suppress(Error):  # Its frame is gone.
        if await element.count():
            return element
    raise InvalidArguments(f"{name} is not on the page now. Use read, and take a ref from there.")


async def _option_index(element: Locator, wanted: str, secrets: BrowserSecrets) -> int:
    options: list[list[str]] | None = await element.evaluate(_OPTIONS)
    if not options:
        raise InvalidArguments("That is not a list of options. Click it, then click the option.")
    labels, values = ([option[part] for option in options] for part in (0, 1))
    for spell in (str, lambda text: " ".join(text.casefold().split())):
        for texts in (labels, values):
            if spell(wanted) in (spelled := list(map(spell, texts))):
                return spelled.index(spell(wanted))
    advice = suggestion(wanted, map(secrets.mask, labels))
    raise InvalidArguments(f"The list has no option {wanted!r:.80}. {advice:.1000}")


async def _type_secret(element: Locator, name: str, secrets: BrowserSecrets) -> None:
    secret, value = secrets.get(name)
    # Another site's scripts could watch the arguments of ours, so the value is not even sent there.
    field = await element.element_handle(timeout=READY_SECONDS * 1000)
    frame = await field.owner_frame()
    outcome = "site"
    if frame and frame.url.startswith(f"{secret.site}/"):
        given = {"site": secret.site, "value": value, "anyField": secret.any_field}
        outcome = await field.evaluate(_TYPE_SECRET, given)
    if outcome == "site":
        raise AddressNotAllowed(
            f"The secret {name} is for {secret.site} alone, and this field belongs to another "
            "site. Nothing was typed. Sign in on that site's own page."
        )
    if outcome == "field":
        kind = "text" if secret.any_field else "password"
        raise InvalidArguments(f"The secret {name} goes only into a {kind} field. Give its ref.")
    if outcome != "typed":
        raise InvalidArguments(
            f"The field did not take the secret {name} whole, and was emptied. Check the ref."
        )
