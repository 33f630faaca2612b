// What every page does. Pages are rendered by the server; this only makes them nicer to use.

import { setUpAgent, setUpChat } from "./agent.js";
import { setUpImport } from "./import.js";
import { showLocalTimes } from "./server.js";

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
  button.closest("[data-row]").remove();
});

on("click", "[data-copy]", async (button) => {
  const field = button.previousElementSibling;
  field.select();
  // Over plain HTTP there is no clipboard, and the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(field.value);
  button.textContent = "Copied";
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
  if (event.key === "Escape") menu.open = false;
});

let unsaved = false;
on("input", "[data-guard]", () => (unsaved = true));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

function send(form) {
  unsaved = false;
  form.ariaBusy = "true";
}

on("submit", "form[method=post]", (form, event) => {
  if (form.ariaBusy) return event.preventDefault();
  if (!form.dataset.confirm) return send(form);
  event.preventDefault();
  const dialog = document.getElementById("confirm");
  const yes = dialog.querySelector("[value=yes]");
  dialog.querySelector("p").textContent = form.dataset.confirm;
  yes.textContent = event.submitter.textContent;
  yes.className = event.submitter.matches(".danger") ? "danger" : "primary";
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue !== "yes") return;
    send(form);
    form.submit();
  };
  dialog.showModal();
});

// The Back button may bring a page back just as it was left.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
});

/** Keeps the page of an unfinished run up to date. */
async function follow(shown) {
  const run = document.querySelector("[data-follow]");
  if (!run) return;
  await new Promise((wake) => setTimeout(wake, run.dataset.every * 1000));
  const busy = document.hidden || document.querySelector("dialog[open], form[aria-busy]");
  const answer = busy ? null : await fetch(run.dataset.follow).catch(() => null);
  if (!answer?.ok || answer.redirected) return follow(shown);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const latest = stateOf(page);
  if (latest !== shown) {
    for (const node of document.querySelectorAll(".node[open]")) {
      page.getElementById(node.id)?.setAttribute("open", "");
    }
    document.getElementById("main").replaceWith(page.getElementById("main"));
    showLocalTimes(document);
  }
  return follow(latest);
}

const stateOf = (page) => page.querySelector("[data-follow]")?.textContent;

follow(stateOf(document));
showLocalTimes(document);
for (const [id, setUp] of Object.entries({ agent: setUpAgent, chat: setUpChat, import: setUpImport })) {
  const form = document.querySelector(`form#${id}`);
  if (form) setUp(form);
}
