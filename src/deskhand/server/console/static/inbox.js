// The inbox. Its address says what is shown, and the server renders each part that has changed.

import { complain, composeFor, focusBox, setUpComposer } from "./composer.js";
import { isConfirmed } from "./console.js";
import { locales } from "./language.js";
import { patchChildren } from "./patch.js";
import { complaint, post, rendered } from "./server.js";
import { askJson, chime, everySecond, isMuted, setMuted, showCounts } from "./waiting.js";

// A search costs more than a list. Waiting times and a customer's records change with no message.
const SEARCH_SECONDS = 5;
const RENEWAL_SECONDS = 15;

const inbox = document.querySelector(".inbox");
const find = (selector) => inbox.querySelector(selector);
const search = find("[name=q]");
const trouble = document.getElementById("inbox-trouble");
const asked = () => new URLSearchParams(location.search);
let versions = {};
let latestRequest = 0;
let arriving;

async function refresh({ skipsList = false } = {}) {
  const request = ++latestRequest;
  const query = new URLSearchParams({ ...Object.fromEntries(asked()), ...versions });
  if (skipsList) query.set("list", "skip");
  // The thread keeps its first message as new ones come, since someone may be reading that.
  const { id, since } = find(".talk")?.dataset ?? {};
  if (id === query.get("id") && since && !(Number(query.get("since") ?? since) < since)) query.set("since", since);
  try {
    const { counts, parts } = await askJson(`${inbox.dataset.updates}?${query}`);
    if (request !== latestRequest) return;
    trouble.replaceChildren();
    showCounts(counts);
    show(parts);
  } catch (error) {
    if (!trouble.textContent.startsWith(error.message)) trouble.replaceChildren(complaint(error));
    throw error;
  }
  markRead();
}

const refreshNow = () => (arriving = refresh().catch(() => {}));

function show(parts) {
  const focused = document.activeElement;
  const restoreScroll = holdScroll();
  for (const [name, { version, html }] of Object.entries(parts)) {
    versions[name] = version;
    patchChildren(document.getElementById(`inbox-${name}`), withBriefTimes(rendered(html)));
  }
  composeFor(find(".talk")?.dataset.id);
  restoreScroll();
  if (document.activeElement !== focused) (focused.isConnected ? focused : find(".messages"))?.focus({ preventScroll: true });
}

// The messages scroll from their end, so `scrollTop` is 0 there and negative above.
const isAtEnd = () => find(".messages")?.scrollTop > -40;

/** Return a function that puts the message being read back where it is now. */
function holdScroll() {
  const pane = find(".messages");
  if (!pane || isAtEnd()) return () => {};
  const top = (each) => each.getBoundingClientRect().top;
  const read = [...pane.querySelectorAll(".message")].findLast((each, index) => !index || top(each) < top(pane));
  const before = read && top(read);
  return () => read?.isConnected && (pane.scrollTop += top(read) - before);
}

function withBriefTimes(root) {
  for (const time of root.querySelectorAll(".brief time")) {
    const moment = new Date(time.dateTime);
    if (moment.toDateString() === new Date().toDateString()) time.textContent = moment.toLocaleTimeString(locales, { timeStyle: "short" });
  }
  return root;
}

function markRead() {
  const talk = find(".talk");
  const isSeen = talk?.checkVisibility() && !document.hidden && document.hasFocus() && isAtEnd();
  // If this fails, the next refresh tries again, and says what is wrong.
  if (isSeen && talk.dataset.unread > 0) post(`${inbox.dataset.read}?${new URLSearchParams({ id: talk.dataset.id })}`).catch(() => {});
}

function go(address, { replaces = false } = {}) {
  if (replaces) history.replaceState(history.state, "", address);
  else history.pushState({ from: inbox.dataset.pane }, "", address);
  return arrive();
}

async function arrive() {
  const query = asked();
  if (document.activeElement !== search) search.value = query.get("q") ?? "";
  versions = {};
  const pane = !query.get("id") ? "list" : query.has("about") ? "about" : "thread";
  // Going up needs nothing from the server. Going down must not flash the last conversation.
  if (pane !== "list" && query.get("id") !== find(".talk")?.dataset.id) await refreshNow();
  else refreshNow();
  inbox.dataset.pane = pane;
}

function addressWith(changes) {
  const pairs = Object.entries({ ...Object.fromEntries(asked()), ...changes });
  return `?${new URLSearchParams(pairs.filter(([, value]) => value))}`;
}

inbox.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (link?.pathname !== location.pathname || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.dataset.up && link.dataset.up === history.state?.from) return history.back();
  go(link.href, { replaces: link.matches("[data-in-place], [data-up], .queue a:not(.item), [aria-current]") });
});
addEventListener("popstate", arrive);

let typing;
search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => go(addressWith({ q: search.value, rows: "" }), { replaces: true }), 250);
};

inbox.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  event.stopPropagation();
  if (form.dataset.confirm && !(await isConfirmed(form, form.querySelector("button")))) return;
  complain();
  try {
    await post(form.action, new URLSearchParams(new FormData(form)));
    if (form.dataset.key !== "release") focusBox();
  } catch (error) {
    complain(error);
  }
  refreshNow();
});

function step(by) {
  const items = [...inbox.querySelectorAll(".item")];
  const at = items.findIndex((each) => new URL(each.href).searchParams.get("id") === asked().get("id"));
  const item = items[at < 0 ? 0 : at + by];
  item?.focus();
  if (item) go(item.href, { replaces: asked().has("id") });
}

const openTab = (name) => find(`.tabs [data-key=${name}]`).click();
const press = (code) => find(`[data-shortcut=${code}]`)?.requestSubmit();

// These go by a key's place, which is the same in every layout.
const SHORTCUTS = {
  KeyJ: () => step(1),
  KeyK: () => step(-1),
  Digit1: () => openTab("waiting"),
  Digit2: () => openTab("mine"),
  Digit3: () => openTab("all"),
  Slash: (event) => (event.shiftKey ? find("#inbox-keys").togglePopover() : search.select()),
  KeyR: () => focusBox("reply"),
  KeyN: () => focusBox("note"),
  KeyT: () => press("KeyT"),
  KeyH: () => press("KeyH"),
};

addEventListener("keydown", async (event) => {
  const { target, code } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.closest("dialog")) return;
  const arrow = { ArrowDown: 1, ArrowUp: -1 }[code];
  if (target.matches("textarea, [type=search]")) {
    if (target === search && (arrow > 0 || event.key === "Enter")) find(".item")?.focus();
    else if (code === "Escape") (find(".item[aria-current]") ?? find(".messages") ?? find(".item"))?.focus();
    return;
  }
  const act = arrow && target.closest(".items") ? () => step(arrow) : SHORTCUTS[code];
  if (!act) return;
  event.preventDefault();
  // A key that follows J at once is meant for the conversation that is on its way.
  if (!arrow && code !== "KeyJ" && code !== "KeyK") await arriving;
  act(event);
});

const mute = find("[data-mute]");
mute.ariaPressed = isMuted();
mute.onclick = () => {
  setMuted(!isMuted());
  mute.ariaPressed = isMuted();
  chime();
};

// A browser plays no sound in a page that nobody has touched.
const silence = find(".silence");
silence.hidden = isMuted() || navigator.userActivation.hasBeenActive;
for (const type of ["click", "keydown"]) addEventListener(type, () => (silence.hidden = true), { once: true });

// The server chose the tab for an address that named none. It must not choose again.
history.replaceState(history.state, "", addressWith({ tab: inbox.dataset.tab }));
withBriefTimes(inbox);
composeFor(find(".talk")?.dataset.id);
setUpComposer(() => {
  find(".messages")?.scrollTo(0, 0);
  refreshNow();
});
markRead();

let seconds = 0;
everySecond(async () => {
  await arriving;
  if (++seconds % RENEWAL_SECONDS === 0) versions = {};
  await refresh({ skipsList: Boolean(asked().get("q") && versions.list && seconds % SEARCH_SECONDS) });
});
