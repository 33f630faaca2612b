// Talking to the server, and showing what it renders.

import { _, locales } from "./language.js";

const token = document.querySelector("meta[name=csrf]");

/** Return the response, or throw an error whose message is fit to show. */
export async function ask(address, options) {
  const headers = { "X-CSRF-Token": token.content };
  if (options.body instanceof File) headers["Content-Type"] = "application/octet-stream";
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new Error(_("The server cannot be reached. Check the connection, then try again."));
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  const message = refusal?.error?.message ?? _("The server answered {status}. Try again.", { status: response.status });
  throw new Error(message, { cause: response.status });
}

/** A new sign-in, on another tab, changes the token. This throws if nothing could be sent now. */
export async function renewToken(signal) {
  token.content = await (await ask(token.dataset.renew, { signal })).text();
  for (const field of document.getElementsByName("csrf")) field.value = token.content;
}

export async function post(address, body, signal) {
  await renewToken(signal);
  return ask(address, { method: "POST", body, signal });
}

export function complaint(error) {
  const banner = Object.assign(element("p", "banner bad", error.message), { role: "alert" });
  if (error.cause === 401) {
    const [before, label, after] = _("<a>Sign in on a new tab</a>, then try again here.").split(/<\/?a>/);
    const link = Object.assign(element("a", "", label), { href: token.dataset.signIn, target: "_blank" });
    banner.append(" ", before, link, after);
  }
  return banner;
}

/** Yield the server-sent events of a response, as `[name, data]`, up to the one named `done`. */
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (;;) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) throw new Error(_("The connection was lost. The work may have been done."));
    const blocks = (unread + value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      const [, name, json] = block.match(/^event: (\w+)\ndata: (.*)$/s);
      const data = JSON.parse(json);
      if (name === "error") throw new Error(data.error.message);
      yield [name, data];
      if (name === "done") return;
    }
  }
}

/** Use this only for HTML from the server's templates, which have escaped all that people wrote. */
export function rendered(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  showLocalTimes(template.content);
  return template.content;
}

export function element(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent, dir: "auto" });
}

export function showLocalTimes(root) {
  const date = { day: "numeric", month: "short" };
  const withTime = { ...date, hour: "numeric", minute: "2-digit" };
  for (const time of root.querySelectorAll("time")) {
    const hasTime = time.dateTime.includes("T");
    // A date alone would be read as UTC, and so be shown as the day before in the Americas.
    const moment = new Date(hasTime ? time.dateTime : `${time.dateTime}T12:00`);
    const year = moment.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.textContent = moment.toLocaleString(locales, { ...(hasTime ? withTime : date), year });
    time.title = moment.toLocaleString(locales, { dateStyle: "full", timeStyle: hasTime ? "long" : undefined });
  }
}
