// What every page does. Pages are rendered by the server; this only makes them nicer to use.

import { setUpAgent, setUpChat } from "./agent.js";
import { setUpImport } from "./import.js";
import { _ } from "./language.js";
import { complaint, renewToken, showLocalTimes } from "./server.js";

const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });

on("click", "[data-back]", () => history.back());

on("click", "[data-add]", (button) => {
  const template = button.closest("[data-rows]").querySelector("template");
  template.before(template.content.cloneNode(true));
  template.previousElementSibling.querySelector("input").focus();
});

on("click", "[data-remove]", (button) => {
  button.closest("[data-rows]").querySelector("[data-add]").focus();
  button.dispatchEvent(new Event("input", { bubbles: true }));
  button.closest("[data-row]").remove();
});

on("click", "[data-copy]", async (button) => {
  const field = button.previousElementSibling;
  field.select();
  // Over plain HTTP there is no clipboard, and the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(field.value);
  button.textContent = _("Copied");
});

// A whole row leads where its link does, unless the click was to select a phone number in it.
on("click", "tr:has(.covers)", (row, event) => {
  if (!event.target.closest("a, button") && !String(getSelection())) row.querySelector(".covers").click();
});

on("click", "body", (_, event) => {
  for (const menu of document.querySelectorAll(".dropdown[open]")) {
    if (!menu.querySelector("summary").contains(event.target)) menu.open = false;
  }
});

on("keydown", ".dropdown", (menu, event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

let unsaved = Boolean(document.querySelector("[data-guard=unsaved]"));
on("input", "[data-guard]", () => (unsaved = true));
addEventListener("beforeunload", (event) => {
  if (unsaved || document.querySelector("[data-importing]")) event.preventDefault();
});

on("submit", "form[method=post]", async (form, event) => {
  if (form.ariaBusy) return event.preventDefault();
  if (!form.matches("[data-confirm], [data-guard]")) {
    form.ariaBusy = "true";
    return;
  }
  event.preventDefault();
  const button = event.submitter;
  if (await (form.dataset.confirm ? isConfirmed(form, button) : canBeSent(form, button))) send(form, button);
});

export function isConfirmed(form, button) {
  const dialog = document.querySelector("body > dialog");
  const yes = dialog.querySelector("[value=yes]");
  dialog.querySelector("p").textContent = form.dataset.confirm;
  yes.textContent = button.textContent;
  yes.className = button.matches(".danger") ? "danger" : "primary";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

let lastComplaint;

/** Ask the server first, so that a lost connection or an ended session does not take the page with it. */
async function canBeSent(form, button) {
  form.ariaBusy = "true";
  lastComplaint?.remove();
  try {
    await renewToken();
    return true;
  } catch (error) {
    button.parentElement.before((lastComplaint = complaint(error)));
    lastComplaint.scrollIntoView({ block: "center" });
    form.ariaBusy = null;
    return false;
  }
}

function send(form, { name, value }) {
  const pressed = Object.assign(document.createElement("input"), { type: "hidden", name, value });
  unsaved = false;
  form.ariaBusy = "true";
  form.append(pressed);
  form.submit();
  pressed.remove();
}

// A page that shows a secret is the answer to a POST. This makes a reload a plain GET.
const secret = document.querySelector("[data-reload-as]");
if (secret) history.replaceState(null, "", secret.dataset.reloadAs);

// The Back button may bring a page back just as it was left.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
});

/** Keep the page of an unfinished run up to date. */
async function follow(shown) {
  const run = document.querySelector("[data-follow]");
  if (!run) return;
  await new Promise((wake) => setTimeout(wake, run.dataset.every * 1000));
  const page = document.hidden ? null : await fetched(run.dataset.follow).catch(() => null);
  // This is checked last: a form that left the page while its question was open could not be sent.
  const busy = document.querySelector("dialog[open], form[aria-busy]");
  if (!page || busy || stateOf(page) === shown) return follow(shown);
  const latest = stateOf(page);
  const focused = document.activeElement.closest(".node")?.id;
  for (const node of document.querySelectorAll(".node[open]")) {
    page.getElementById(node.id)?.setAttribute("open", "");
  }
  document.querySelector("main").replaceWith(page.querySelector("main"));
  document.getElementById(focused)?.firstElementChild.focus({ preventScroll: true });
  showLocalTimes(document);
  return follow(latest);
}

async function fetched(address) {
  const answer = await fetch(address, { redirect: "error" });
  return answer.ok && new DOMParser().parseFromString(await answer.text(), "text/html");
}

const stateOf = (page) => page.querySelector("[data-follow]")?.textContent;

follow(stateOf(document));
showLocalTimes(document);
for (const [id, setUp] of Object.entries({ agent: setUpAgent, chat: setUpChat, import: setUpImport })) {
  const form = document.querySelector(`form#${id}`);
  if (form) setUp(form);
}
