// The button and the panel. Nothing here is parsed as HTML, so any text stays text.

const PHONE = matchMedia("(max-width: 520px), (max-height: 480px)");
const DARK = matchMedia("(prefers-color-scheme: dark)");
const ICONS = {
  chat: "M7 4h10a4 4 0 0 1 4 4v6a4 4 0 0 1-4 4h-5l-4.5 3.5V18H7a4 4 0 0 1-4-4V8a4 4 0 0 1 4-4zM8 9.2h8M8 12.8h5",
  close: "M6 6l12 12M18 6L6 18",
  down: "M6 9.5l6 6 6-6",
  send: "M12 19V5M6 11l6-6 6 6",
};

function element(tag, attributes, ...children) {
  const drawn = tag === "svg" || tag === "path";
  const node = drawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function icon(name) {
  const attributes = { class: `icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" };
  return element("svg", attributes, element("path", { d: ICONS[name] }));
}

function withoutTrailingPunctuation(address) {
  let unopened = address.split(")").length - address.split("(").length;
  let end = address.length;
  while (".,;:!?'*…".includes(address[end - 1]) || (address[end - 1] === ")" && unopened-- > 0)) {
    end -= 1;
  }
  return address.slice(0, end);
}

/** A link always shows its own address. */
function withLinks(text) {
  const pattern = /(https?:\/\/[\p{L}\d][^\s<>"`[\]«»“”。、，（）！？\p{Cf}]*)/iu;
  return text.split(pattern).flatMap((part, index) => {
    if (index % 2 === 0) return [part];
    const href = withoutTrailingPunctuation(part);
    const link = element("a", { href, target: "_blank", rel: "noopener noreferrer nofollow" }, href);
    return [link, part.slice(href.length)];
  });
}

function inkOn(colour) {
  const canvas = document.createElement("canvas").getContext("2d");
  canvas.fillStyle = colour;
  const [red, green, blue] = [1, 3, 5].map(
    (at) => (parseInt(canvas.fillStyle.slice(at, at + 2), 16) / 255) ** 2.2,
  );
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? "#000" : "#fff";
}

class View {
  #rows = new Map();
  #announced = null;
  #refusal = null;

  constructor(texts, look, messageChars) {
    Object.assign(this, { texts, messageChars });
    this.#build(look);
    this.#listen();
  }

  #build({ accent, theme, side = "right" }) {
    const { texts } = this;
    const button = (name, label, ...children) =>
      element("button", { class: name, type: "button", "aria-label": label }, ...children);
    this.badge = element("span", { class: "badge" });
    this.launcher = button("launcher", texts.open, icon("chat"), icon("down"), this.badge);
    this.launcher.setAttribute("aria-haspopup", "dialog");
    this.closer = button("close", texts.close, icon("close"));
    this.sender = button("send", texts.send, icon("send"));
    // A live log would read out every streamed piece, so whole replies go to the announcer.
    const quiet = { role: "log", "aria-live": "off", "aria-label": texts.messages, tabindex: 0 };
    this.log = element("div", { class: "log", ...quiet });
    this.announcer = element("div", { class: "unseen announcer", "aria-live": "polite" });
    this.notice = element("p", { class: "notice", role: "status", dir: "auto" });
    const prompt = { placeholder: texts.placeholder, "aria-label": texts.placeholder };
    this.input = element("textarea", { rows: 1, enterkeyhint: "send", ...prompt });
    const avatar = element("span", { class: "avatar" }, icon("chat"));
    const title = element("h2", { id: "title" }, texts.title);
    this.panel = element(
      "dialog",
      { "aria-labelledby": "title" },
      element("div", { class: "head" }, avatar, title, this.closer),
      this.log,
      this.announcer,
      this.notice,
      element("div", { class: "composer" }, this.input, this.sender),
    );
    const frame = element("div", { class: "frame" }, this.launcher, this.panel);
    const applyTheme = () => (frame.dataset.theme = theme ?? (DARK.matches ? "dark" : "light"));
    applyTheme();
    DARK.addEventListener("change", applyTheme);
    frame.dataset.side = side;
    if (accent && CSS.supports("color", accent)) {
      frame.style.setProperty("--accent", accent);
      frame.style.setProperty("--on-accent", inkOn(accent));
    }
    this.host = element("deskhand-chat", {});
    const root = this.host.attachShadow({ mode: "open" });
    // Unlike a <style>, a constructed sheet needs no leave from the page's security policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    root.adoptedStyleSheets = [sheet];
    root.append(frame);
    const mount = () => this.host.isConnected || document.body?.append(this.host);
    mount();
    // Turbo and htmx go to another page by replacing the body, or all that is in it.
    const watcher = new MutationObserver(() => {
      mount();
      if (document.body) watcher.observe(document.body, { childList: true });
    });
    for (const node of [document.documentElement, document.body]) {
      watcher.observe(node, { childList: true });
    }
  }

  #listen() {
    this.launcher.onclick = () => (this.panel.open ? this.close() : this.open());
    this.closer.onclick = () => this.close();
    this.panel.oncancel = (event) => {
      event.preventDefault();
      this.close();
    };
    this.sender.onclick = () => this.#submit();
    // Keeps the focus in the box, and so a phone's keyboard up.
    this.sender.onmousedown = (event) => event.preventDefault();
    this.input.oninput = () => this.#setDraft(this.input.value);
    this.panel.onkeydown = (event) => {
      // Safari ends a composition before its Enter arrives, and marks the key as 229.
      if (event.isComposing || event.keyCode === 229) return;
      if (event.key === "Escape") this.close();
      if (event.key === "Enter" && !event.shiftKey && event.target === this.input) {
        event.preventDefault();
        this.#submit();
      }
    };
    // The page cannot tell that these come from a text box, and would take them for shortcuts.
    for (const type of ["keydown", "keypress", "keyup"]) {
      this.panel.addEventListener(type, (event) => event.stopPropagation());
    }
    PHONE.addEventListener("change", () => {
      if (!this.panel.open) return;
      this.panel.close();
      this.open();
    });
    for (const type of ["resize", "scroll"]) {
      visualViewport.addEventListener(type, () => this.#fitAboveKeyboard());
    }
  }

  show(thread) {
    this.thread = thread;
    this.#announced = this.#refusal = null;
    this.announcer.replaceChildren();
    // On a phone the panel would cover the page that the visitor has just gone to.
    if (!this.panel.open && thread.tab.get("open") && !PHONE.matches) this.panel.open = true;
    this.#setDraft(thread.tab.get("draft") ?? "");
    thread.setOpen(this.panel.open);
    this.render();
  }

  open() {
    if (!this.panel.open) this.panel[PHONE.matches ? "showModal" : "show"]();
    this.#fitAboveKeyboard();
    this.#setDraft(this.input.value);
    this.#toggled();
    this.log.scrollTop = this.log.scrollHeight;
    // A touch keyboard would hide the messages before they were read.
    (matchMedia("(pointer: coarse)").matches ? this.closer : this.input).focus();
  }

  close() {
    if (!this.panel.open) return;
    this.panel.close();
    this.#toggled();
    this.launcher.focus();
  }

  /** The text goes back into the box, so that it is not lost. */
  refused(text, why) {
    this.#refusal = why;
    this.#setDraft([text, this.input.value].filter(Boolean).join("\n"));
    this.render();
  }

  render() {
    const { thread, texts } = this;
    if (this.panel.open && !document.hidden) thread.markRead();
    const unread = thread.unread;
    const closedLabel = unread ? texts.unread.replace("{count}", unread) : texts.open;
    this.launcher.setAttribute("aria-label", this.panel.open ? texts.close : closedLabel);
    this.launcher.setAttribute("aria-expanded", this.panel.open);
    this.badge.textContent = unread > 9 ? "9+" : unread || "";
    this.#stayingAtTheEnd(() => {
      const notice = texts[thread.trouble ?? this.#refusal] ?? "";
      if (this.notice.textContent !== notice) this.notice.textContent = notice;
      this.#draw(this.#bubbles());
    });
    if (thread.loaded) this.#announce();
  }

  #toggled() {
    this.thread.tab.set("open", this.panel.open);
    this.thread.setOpen(this.panel.open);
    this.render();
  }

  #submit() {
    const text = this.input.value.trim();
    if (!text) return;
    this.#refusal = [...text].length > this.messageChars ? "tooLong" : null;
    if (this.#refusal) return this.render();
    this.#setDraft("");
    this.thread.send(text);
    this.log.scrollTop = this.log.scrollHeight;
  }

  #setDraft(text) {
    if (this.input.value !== text) this.input.value = text;
    this.thread.tab.set("draft", text);
    this.sender.setAttribute("aria-disabled", !text.trim());
    this.#stayingAtTheEnd(() => {
      this.input.style.height = "";
      if (text && this.panel.open) this.input.style.height = `${this.input.scrollHeight}px`;
    });
  }

  #fitAboveKeyboard() {
    if (!this.panel.open || visualViewport.scale > 1.01) return;
    this.#stayingAtTheEnd(() => {
      this.panel.style.setProperty("--visible-top", `${visualViewport.offsetTop}px`);
      this.panel.style.setProperty("--visible-height", `${visualViewport.height}px`);
    });
  }

  /** Whoever has scrolled up to read is left there. */
  #stayingAtTheEnd(change) {
    const atEnd = this.log.scrollHeight - this.log.scrollTop - this.log.clientHeight < 40;
    change();
    if (atEnd) this.log.scrollTop = this.log.scrollHeight;
  }

  /** Each is a key, a kind and a text. */
  #bubbles() {
    const { entries, outbox, awaited, preview } = this.thread;
    const bubbles = this.texts.greeting ? [["greeting", "theirs", this.texts.greeting]] : [];
    for (const entry of entries) {
      const key = `reply ${entry.number}`;
      const written = preview?.id === entry.id && preview.text.trim();
      if (entry.text !== null) bubbles.push([entry.id, "mine", entry.text]);
      if (entry.reply) bubbles.push([key, "theirs", entry.reply.trim()]);
      else if (entry === awaited && written) bubbles.push([key, "theirs writing", written]);
      else if (entry === awaited) bubbles.push([key, "theirs typing", ""]);
    }
    return [...bubbles, ...outbox.map(({ id, text }) => [id, "mine unsent", text])];
  }

  /** Rows that have not changed are left alone, and with them the selection and the focus. */
  #draw(bubbles) {
    const keys = new Set(bubbles.map(([key]) => key));
    for (const [key, row] of this.#rows) {
      if (!keys.has(key) && this.#rows.delete(key)) row.node.remove();
    }
    bubbles.forEach(([key, kind, text], index) => {
      const row = this.#rows.get(key) ?? { node: element("div", {}) };
      if (row.kind !== kind || row.text !== text) this.#fill(row.node, kind, text);
      this.#rows.set(key, Object.assign(row, { kind, text }));
      const there = this.log.children[index] ?? null;
      if (there !== row.node) this.log.insertBefore(row.node, there);
    });
  }

  #fill(row, kind, text) {
    const { you, assistant, typing, sending } = this.texts;
    const speaker = kind.startsWith("mine") ? you : assistant;
    const dots = () => [1, 2, 3].map(() => element("i", {}));
    const content = kind === "theirs" ? withLinks(text) : text ? [text] : dots();
    row.className = `row ${kind}`;
    row.replaceChildren(
      element("span", { class: "unseen" }, text ? `${speaker}: ` : typing),
      element("p", { class: "bubble", dir: "auto" }, ...content),
    );
    if (kind === "mine unsent") row.append(element("small", {}, sending));
  }

  #announce() {
    const answered = this.thread.entries.filter((entry) => entry.reply);
    const fresh = answered.filter((entry) => this.#announced?.has(entry.number) === false);
    this.#announced = new Set(answered.map((entry) => entry.number));
    if (!answered.length) this.announcer.replaceChildren();
    if (!fresh.length || !this.panel.open) return;
    const lines = fresh.map(({ reply }) => element("p", {}, `${this.texts.assistant}: ${reply}`));
    this.announcer.replaceChildren(...lines);
  }
}
