// The inbox's reply box. Each conversation has a draft, which is kept until the server has it.

import { _ } from "./language.js";
import { complaint, element, post } from "./server.js";

const form = document.querySelector(".composer");
const { text: box, file: picker, mode } = form.elements;
const { mostFiles, mostBytes, mostSize } = form.dataset;
const person = form.closest(".inbox").dataset.person;
const drafts = new Map();
let draft = null;
let onSent;

// `crypto.randomUUID` is missing over plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const slot = (id) => `deskhand.draft ${person} ${id}`;

/** The `key` names what a draft now holds, so that the server takes that once however often it is sent. */
function draftOf(id) {
  const stored = JSON.parse(sessionStorage.getItem(slot(id)));
  if (!drafts.has(id)) drafts.set(id, { id, text: "", mode: "reply", key: newKey(), files: [], ...stored });
  return drafts.get(id);
}

function change(changed, changes) {
  const { id, text, mode, key } = Object.assign(changed, changes, { key: newKey() });
  if (text) sessionStorage.setItem(slot(id), JSON.stringify({ text, mode, key }));
  else sessionStorage.removeItem(slot(id));
  if (changed === draft) show();
}

const filesOf = ({ mode, files }) => (mode === "note" ? [] : files);

function show() {
  if (box.value !== draft.text) box.value = draft.text;
  mode.value = draft.mode;
  box.placeholder = draft.mode === "note" ? _("Write a note for the staff") : _("Write to the customer");
  box.required = !filesOf(draft).length;
  form.ariaBusy = draft.isSending ? "true" : null;
  form.querySelector(".picked").replaceChildren(...draft.files.map(({ chip }) => chip));
}

/** Show the draft of this conversation, or with no id hide the box. */
export function composeFor(id) {
  if (id === draft?.id) return;
  draft = id ? draftOf(id) : null;
  form.hidden = !draft;
  complain();
  if (draft) show();
}

export function focusBox(wanted = draft?.mode) {
  if (!draft) return;
  if (wanted !== draft.mode) change(draft, { mode: wanted });
  box.focus();
}

export function complain(...errors) {
  form.querySelector(".complaints").replaceChildren(...errors.map(complaint));
}

function attach(files) {
  const errors = [];
  const added = [...draft.files];
  for (const file of files) {
    const values = { name: file.name, size: mostSize, count: mostFiles };
    if (draft.mode === "note") errors[0] = _("A note cannot have attachments.");
    else if (!file.size) errors.push(_("{name} is empty, so it was not attached.", values));
    else if (file.size > mostBytes) errors.push(_("{name} is over {size}, so it was not attached.", values));
    else if (added.length >= mostFiles) errors.push(_("{name} was not attached: a message takes up to {count} files.", values));
    else added.push({ file, chip: chipOf(file) });
  }
  complain(...errors.map((message) => new Error(message)));
  change(draft, { files: added });
  box.focus();
}

function chipOf(file) {
  const chip = document.createElement("li");
  const remove = Object.assign(element("button", "quiet small", "×"), { type: "button", name: "detach" });
  remove.ariaLabel = _("Remove {name}", { name: file.name });
  remove.onclick = () => {
    change(draft, { files: draft.files.filter((each) => each.chip !== chip) });
    box.focus();
  };
  chip.append(element("span", "", file.name), remove);
  // Whatever the browser cannot draw goes by its name alone.
  createImageBitmap(file, { resizeHeight: 64 }).then((picture) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
    canvas.getContext("2d").drawImage(picture, 0, 0);
    chip.prepend(canvas);
  }, () => {});
  return chip;
}

async function send(sending) {
  const { id, text, mode, key } = sending;
  const files = filesOf(sending);
  if (sending.isSending) return void (sending.sendsAgain = true);
  if (!text.trim() && !files.length) return;
  const query = new URLSearchParams([["id", id], ...files.map(({ file }) => ["file_bytes", file.size])]);
  const body = new FormData();
  for (const [name, value] of Object.entries({ text, mode, key })) body.append(name, value);
  for (const { file } of files) body.append("file", file);
  Object.assign(sending, { isSending: true, sendsAgain: false });
  complain();
  if (draft) show();
  try {
    await post(`${form.action}?${query}`, body);
  } catch (error) {
    sending.isSending = false;
    if (sending !== draft) error.message = `${_("A reply in another conversation was not sent, and is still its draft.")} ${error.message}`;
    if (draft) show();
    return complain(error);
  }
  // What was typed while it was on its way is the start of the next message.
  const rest = sending.text.startsWith(text) ? sending.text.slice(text.length) : sending.text;
  change(sending, { isSending: false, text: rest, files: sending.files.filter((each) => !files.includes(each)) });
  onSent();
  if (sending.sendsAgain) send(sending);
}

export function setUpComposer(afterSending) {
  onSent = afterSending;
  box.oninput = () => change(draft, { text: box.value });
  for (const choice of mode) choice.onchange = () => change(draft, { mode: mode.value });
  // A pointer goes on to the box. The arrow keys, whose clicks have no `detail`, stay on the choice.
  form.querySelector(".modes").onclick = (event) => event.detail && setTimeout(focusBox);
  picker.onchange = () => {
    attach(picker.files);
    picker.value = "";
  };
  box.onkeydown = (event) => {
    // A phone's keyboard has no Shift+Enter, so there Enter starts a line.
    const sends = event.key === "Enter" && !event.shiftKey && !matchMedia("(pointer: coarse)").matches;
    if (!sends || event.isComposing) return;
    event.preventDefault();
    send(draft);
  };
  box.onpaste = (event) => {
    // Cells from a spreadsheet come as text and as a picture of them.
    const { files, types } = event.clipboardData;
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attach(files);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    event.stopPropagation();
    send(draft);
    box.focus();
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      // The browser would leave the page to show the file.
      event.preventDefault();
      form.classList.toggle("dropping", type === "dragover");
      if (type === "drop" && draft) attach(event.dataTransfer.files);
    });
  }
  addEventListener("beforeunload", (event) => {
    if ([...drafts.values()].some(({ files }) => files.length)) event.preventDefault();
  });
}
