// One visitor's messages, kept in step with the server's. It knows nothing of the page.

const POLL_MS = { withPerson: 2000, open: 3000, closed: 20000 };
const REQUEST_MS = 20000;
// A file may take a millisecond for every so many bytes, beside the time of any request.
const SLOWEST_BYTES_PER_MS = 20;
const LONGEST_RETRY_MS = 10000;

class Refusal extends Error {
  constructor(response, error) {
    super(error?.message ?? `HTTP ${response.status}`);
    this.code = error?.code;
    this.status = response.status;
    this.waitSeconds = Number(response.headers.get("Retry-After"));
  }
}

async function request(url, options) {
  const signal = AbortSignal.timeout(REQUEST_MS);
  const defaults = { signal, credentials: "omit", referrerPolicy: "origin" };
  const response = await fetch(url, { ...defaults, ...options });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Refusal(response, body?.error);
}

function timeoutFor(bytes) {
  return AbortSignal.timeout(REQUEST_MS + Math.ceil(bytes / SLOWEST_BYTES_PER_MS));
}

function pageLanguage() {
  return document.documentElement.lang;
}

/** Say whether an entry has something for the visitor to read. */
function isFromUs(entry) {
  return Boolean(entry.reply) || entry.text === null;
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

/**
 * A message waits in the outbox, under an id of its own, until the server's thread holds it. So it
 * may be posted any number of times, and a stream is only a preview that may break at any point.
 */
class Thread {
  entries = [];
  loaded = false;
  /** It says who answers: "agent", "waiting" (for a person) or "person". */
  state = "agent";
  /** It names the text that says why the server cannot be used just now. */
  trouble = null;
  preview = null;
  #open = false;
  #stopped = false;
  #syncAtOnce = false;
  #endPause = () => {};
  #following = null;

  constructor(server, identity, { onChange, onRefused }) {
    Object.assign(this, { server, identity, onChange, onRefused });
    const customer = identity ? identity.split(":").slice(2).join(":") : "";
    const prefix = `deskhand ${server} ${encodeURIComponent(customer)} `;
    this.kept = new SafeStorage("localStorage", prefix);
    this.tab = new SafeStorage("sessionStorage", prefix);
    this.outbox = (this.tab.get("outbox") ?? []).map((message) => ({ files: [], ...message }));
  }

  get awaited() {
    return this.entries.find((entry) => entry.reply === null);
  }

  get unread() {
    const seen = this.kept.get("seen") ?? 0;
    return this.entries.filter((entry) => isFromUs(entry) && entry.number > seen).length;
  }

  markRead() {
    if (this.unread) this.kept.set("seen", this.entries.findLast(isFromUs).number);
  }

  setOpen(open) {
    this.#open = open;
    if (open) this.syncNow();
  }

  /** A pressed button says which question it `answers`. It is empty if the button has none. */
  send(text, files = [], answers = undefined) {
    if (!this.#authorization) this.kept.set("key", randomHex(32));
    // The message may be posted much later, and must not answer a question that came meanwhile.
    const seen = this.entries.at(-1)?.number ?? 0;
    const message = { id: randomHex(16), text: text.toWellFormed?.() ?? text, files, answers, seen };
    this.#setOutbox([...this.outbox, message]);
    this.onChange();
    this.syncNow();
  }

  async download({ id, size }) {
    return (await this.#call(`attachments/${id}`, { signal: timeoutFor(size) })).blob();
  }

  /** Talk to the server now, not at the next poll. */
  syncNow() {
    this.#syncAtOnce = true;
    this.#endPause();
  }

  stop() {
    this.#stopped = true;
    this.onChange = this.onRefused = () => {};
    this.#following?.abort();
    this.syncNow();
  }

  async run() {
    for (let failures = 0; !this.#stopped; ) {
      this.#syncAtOnce = false;
      try {
        await this.#sync();
        [this.trouble, failures] = [null, 0];
      } catch (error) {
        failures += 1;
        if (error.status === 401) console.error(`Deskhand: ${error.message}`);
        // One lost request is not worth a notice.
        this.trouble = error.status === 401 ? "expired" : failures > 1 ? "offline" : null;
      }
      this.onChange();
      await this.#pause(failures);
    }
  }

  get #authorization() {
    if (this.identity) return `Identity ${encodeURIComponent(this.identity)}`;
    const key = this.kept.get("key");
    return key && `Visitor ${key}`;
  }

  #call(path, options) {
    const headers = { Authorization: this.#authorization, "Content-Type": "application/json" };
    return request(`${this.server}widget/${path}`, { headers, ...options });
  }

  #setOutbox(messages) {
    this.outbox = messages;
    this.tab.set("outbox", messages.length ? messages : null);
  }

  #pause(failures) {
    if (this.#syncAtOnce) return null;
    const usual = this.#open || this.awaited ? POLL_MS.open : POLL_MS.closed;
    const poll = this.state === "agent" ? usual : POLL_MS.withPerson;
    const retry = Math.min(250 * 2 ** failures, LONGEST_RETRY_MS);
    return new Promise((resolve) => {
      this.#endPause = resolve;
      if (this.trouble !== "expired") setTimeout(resolve, failures ? retry : poll);
    });
  }

  async #sync() {
    const idle = document.hidden && this.loaded && !this.outbox.length && !this.awaited;
    if (this.#authorization && !idle) {
      // Files whose receipt was lost need not be uploaded again.
      if (this.outbox.some(({ files }) => files.length)) await this.#refresh();
      for (const message of this.outbox) await this.#post(message);
      await this.#refresh();
      this.#follow();
    }
    this.loaded = true;
  }

  async #post(message) {
    const { id, text, files, answers, seen } = message;
    const attachments = [];
    for (const file of files) {
      const { name, type } = file;
      const data = await unsentFiles.read(file);
      if (!data) {
        const rest = files.filter((other) => other !== file);
        return this.#giveBack({ ...message, files: rest }, "fileUnreadable", { name });
      }
      attachments.push({ name, type, data });
    }
    const body = JSON.stringify({ id, text, attachments, answers, seen, locale: pageLanguage() });
    try {
      await this.#call("messages", { method: "POST", body, signal: timeoutFor(body.length) });
    } catch (error) {
      const limit = error.waitSeconds > 90 ? "closedToday" : "slowDown";
      const byStatus = { 400: "notSent", 413: "notSent", 429: limit };
      const why = error.code === "quota_exceeded" ? "noRoom" : byStatus[error.status];
      if (!why) throw error;
      this.#giveBack(message, why);
    }
  }

  #giveBack(message, why, values) {
    if (this.#stopped) return;
    this.#setOutbox(this.outbox.filter(({ id }) => id !== message.id));
    this.onRefused(message, why, values);
  }

  async #refresh() {
    const firstOpen = this.awaited?.number ?? Infinity;
    const settled = this.entries.filter((entry) => entry.number < firstOpen);
    const [after, shown] = [settled.at(-1), this.entries[0]].map((entry) => entry?.number ?? 0);
    const response = await this.#call(`messages?after=${after}&shown=${shown}`);
    const { messages, cleared, state = "agent" } = await response.json();
    if (this.#stopped) return;
    // The server says so when it no longer has what this page shows, as after an erasure.
    this.entries = cleared ? messages : [...settled, ...messages];
    this.state = state;
    if (state === "person") this.preview = null;
    const stored = new Set(this.entries.map((entry) => entry.id));
    for (const { id, files } of this.outbox) {
      if (stored.has(id)) files.forEach((file) => unsentFiles.remove(file));
    }
    this.#setOutbox(this.outbox.filter((message) => !stored.has(message.id)));
  }

  async #follow() {
    const id = this.state === "person" ? undefined : this.awaited?.id;
    if (this.#stopped || this.#following?.id === id) return;
    this.#following?.abort();
    this.#following = null;
    if (!id) return;
    const following = (this.#following = Object.assign(new AbortController(), { id }));
    try {
      const response = await this.#call(`messages/${id}/reply`, { signal: following.signal });
      let text = "";
      for await (const event of eventsOf(response)) {
        if (event.done) return this.syncNow();
        this.preview = { id, text: (text = event.kept ?? text + event.text) };
        this.onChange();
      }
    } catch {
      // The next poll finds the reply, or follows it again.
    } finally {
      if (this.#following === following) this.#following = null;
    }
  }
}
