// The text editor: line numbers, indentation, mistakes as one types, and the palette of nodes.

import { patchChildren } from "./patch.js";
import { complaint, post, rendered } from "./server.js";

const PAUSE_MS = 350;

const form = document.querySelector("#editor");
const box = form.elements.text;
const lines = form.querySelector(".source > ol");
const findings = form.querySelector("#findings");
const diagram = document.querySelector("#diagram");
const trial = document.querySelector("#trial");
const outcome = document.querySelector("#outcome");
const step = " ".repeat(box.dataset.indent);

const lineStart = (at) => box.value.slice(0, at).lastIndexOf("\n") + 1;
const endOfLine = (number) => box.value.split("\n").slice(0, number).join("\n").length;

function drawLines() {
  const texts = box.value.split("\n");
  while (lines.children.length > texts.length) lines.lastChild.remove();
  texts.forEach((text, index) => {
    const line = lines.children[index] ?? lines.appendChild(document.createElement("li"));
    if (line.textContent !== text) line.textContent = text;
  });
}

function markLines() {
  for (const line of lines.querySelectorAll(".bad, .warn")) line.className = "";
  for (const finding of findings.querySelectorAll("[data-line]")) {
    (lines.children[finding.dataset.line - 1] ?? lines.lastChild).classList.add(finding.className);
  }
}

function goTo(number) {
  box.focus({ preventScroll: true });
  box.setSelectionRange(endOfLine(number), endOfLine(number));
  form.querySelector(".source-frame").scrollLeft = 0;
  lines.children[number - 1]?.scrollIntoView({ block: "nearest" });
}

/** Unlike setting the value, this leaves the change in the browser's history, for undo. */
function type(text, start = box.selectionStart, end = box.selectionEnd) {
  box.focus({ preventScroll: true });
  box.setSelectionRange(start, end);
  document.execCommand("insertText", false, text);
}

function complain(error) {
  const item = document.createElement("li");
  item.append(complaint(error));
  findings.replaceChildren(item);
}

let checking, timer;

async function check() {
  clearTimeout(timer);
  checking?.abort();
  const { signal } = (checking = new AbortController());
  try {
    const latest = rendered(await (await post(form.dataset.check, new FormData(form), signal)).text());
    const drawn = latest.querySelector("#diagram");
    patchChildren(findings, latest.querySelector("#findings"));
    if (drawn) {
      patchChildren(diagram, drawn);
      const [shown, wanted] = [trial, latest].map((each) => each.querySelector("#inputs"));
      if (shown.dataset.schema !== wanted.dataset.schema) shown.replaceWith(wanted);
    }
    diagram?.classList.toggle("stale", !drawn);
  } catch (error) {
    if (!signal.aborted) complain(error);
  }
  markLines();
}

box.addEventListener("input", () => {
  drawLines();
  outcome?.classList.add("stale");
  checking?.abort();
  clearTimeout(timer);
  timer = setTimeout(check, PAUSE_MS);
});

function indent(outwards) {
  const [start, end] = [lineStart(box.selectionStart), box.selectionEnd];
  const [old, isCursor] = [box.value.slice(start, end), box.selectionStart === end];
  const text = old.replace(outwards ? RegExp(`^ {1,${step.length}}`, "gm") : /^(?=.)|^$(?<!\n)/gm, outwards ? "" : step);
  if (text !== old) type(text, start, end);
  if (!isCursor) box.setSelectionRange(start, start + text.length);
}

function newLine() {
  const before = box.value.slice(lineStart(box.selectionStart), box.selectionStart);
  const margin = " ".repeat(before.match(/^ *(- )?/)[0].length);
  type(`\n${margin}${/:( \|)? *$/.test(before) ? step : ""}`);
}

let lastKey;

box.addEventListener("keydown", (event) => {
  const mayLeave = lastKey === "Escape";
  if (event.key !== "Shift") lastKey = event.key;
  if (box.readOnly || event.isComposing || event.altKey) return;
  const command = event.ctrlKey || event.metaKey;
  if (command && event.code === "KeyS") form.querySelector(".primary").click();
  else if (!command && event.key === "Tab" && !mayLeave) indent(event.shiftKey);
  else if (!command && event.key === "Enter") newLine();
  else return;
  event.preventDefault();
});

async function insert(kind) {
  const sent = new FormData(form);
  sent.set("kind", kind);
  sent.set("line", box.value.slice(0, box.selectionStart).split("\n").length - 1);
  const asked = box.value;
  const { below, text } = await (await post(form.dataset.insert, sent)).json();
  if (box.value !== asked) return insert(kind);
  type(`\n${text}`, endOfLine(below), endOfLine(below));
  goTo(below + 1);
  await check();
}

form.addEventListener("click", ({ target }) => {
  if (target.dataset.kind) insert(target.dataset.kind).catch(complain);
  else if (target.matches("[data-line] button")) goTo(Number(target.parentElement.dataset.line));
});

trial?.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (trial.ariaBusy) return;
  trial.ariaBusy = "true";
  // A check that ended later would draw over the run.
  await check();
  const sent = new FormData(trial);
  sent.set("text", box.value);
  try {
    outcome.replaceChildren(rendered(await (await post(trial.action, sent)).text()));
    const drawn = outcome.querySelector("#diagram");
    diagram.replaceChildren(...drawn.childNodes);
    drawn.remove();
  } catch (error) {
    outcome.replaceChildren(complaint(error));
  }
  outcome.classList.toggle("stale", box.value !== sent.get("text"));
  trial.ariaBusy = null;
  outcome.scrollIntoView({ block: "nearest" });
});

drawLines();
markLines();
const wanted = Number(new URLSearchParams(location.search).get("line"));
if (wanted > 0) goTo(wanted);
else box.setSelectionRange(box.value.length, box.value.length);
