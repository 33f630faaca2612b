// The button and the panel.

const PHONE = matchMedia("(max-width: 520px), (max-height: 480px)");
const DARK = matchMedia("(prefers-color-scheme: dark)");
const TOUCH = matchMedia("(pointer: coarse)");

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

  constructor(texts, look, limits) {
    this.texts = texts;
    this.composer = new Composer(texts, limits, {
      onSend: (text, files) => this.#send(text, files),
      onNotice: (name, values) => this.#notify(name, values),
      resizing: (change) => this.#stayingAtTheEnd(change),
    });
    this.history = new HistoryEntry((arrived) => (arrived ? this.open() : this.close()));
    this.#build(look);
    this.#listen();
    this.#takeDrops();
  }

  #build({ accent, theme, side = "right" }) {
    const { texts } = this;
    this.badge = element("span", { class: "badge" });
    this.launcher = button("launcher", texts.get("open"), icon("chat"), icon("down"), this.badge);
    this.launcher.setAttribute("aria-haspopup", "dialog");
    this.closer = button("close", texts.get("close"), icon("close"));
    // A live log would read out every streamed piece, so whole replies go to the announcer.
    const quiet = { role: "log", "aria-live": "off", tabindex: 0 };
    this.log = element("div", { class: "log", "aria-label": texts.get("messages"), ...quiet });
    this.announcer = element("div", { class: "unseen announcer", "aria-live": "polite" });
    this.notice = element("p", { class: "notice", role: "status", dir: "auto" });
    this.handoff = element("p", { class: "handoff", "aria-live": "polite", dir: "auto" });
    const avatar = element("span", { class: "avatar" }, icon("chat"));
    const title = element("h2", { id: "title" }, texts.get("title"));
    this.panel = element(
      "dialog",
      { "aria-labelledby": "title" },
      element("div", { class: "head" }, avatar, title, this.closer),
      this.log,
      this.announcer,
      this.handoff,
      this.notice,
      this.composer.node,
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
      // A dismissed file picker sends the same event.
      if (event.target !== this.panel) return;
      event.preventDefault();
      this.close();
    };
    // A browser may close a modal dialog without asking first.
    this.panel.onclose = () => this.#toggled();
    this.panel.onkeydown = (event) => {
      // Safari ends a composition before its Enter arrives, and marks the key as 229.
      if (event.isComposing || event.keyCode === 229) return;
      if (event.key === "Escape") this.close();
      if (event.key === "Enter" && !event.shiftKey && event.target === this.composer.input) {
        event.preventDefault();
        this.composer.submit();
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

  #takeDrops() {
    this.panel.ondragover = this.panel.ondrop = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      this.panel.classList.toggle("dropping", event.type === "dragover");
      if (event.type === "drop") this.composer.attach(event.dataTransfer.files);
    };
    this.panel.ondragleave = () => this.panel.classList.remove("dropping");
  }

  show(thread) {
    this.thread = thread;
    this.#announced = this.#refusal = null;
    this.announcer.replaceChildren();
    // On a phone the panel would cover the page that the visitor has just gone to.
    if (!this.panel.open && thread.tab.get("open") && !PHONE.matches) this.panel.open = true;
    this.composer.load(thread.tab);
    thread.setOpen(this.panel.open);
    this.render();
  }

  open() {
    if (!this.panel.open) this.panel[PHONE.matches ? "showModal" : "show"]();
    this.#fitAboveKeyboard();
    this.composer.fit();
    this.#toggled();
    this.log.scrollTop = this.log.scrollHeight;
    // A touch keyboard would hide the messages before they were read.
    (TOUCH.matches ? this.closer : this.composer.input).focus();
  }

  close() {
    if (!this.panel.open) return;
    this.panel.close();
    this.#toggled();
    this.launcher.focus();
  }

  /** The message goes back into the box, so that it is not lost. */
  refused(message, why, values) {
    this.composer.restore(message);
    this.#notify(why, values);
  }

  render() {
    const { thread, texts } = this;
    if (this.panel.open && !document.hidden) thread.markRead();
    const unread = thread.unread;
    const label = this.panel.open ? "close" : unread ? "unread" : "open";
    this.launcher.setAttribute("aria-label", texts.get(label, { count: unread }));
    this.launcher.setAttribute("aria-expanded", this.panel.open);
    this.badge.textContent = unread > 9 ? "9+" : unread || "";
    this.#stayingAtTheEnd(() => {
      const handoff = { waiting: "waiting", person: "joined" }[thread.state];
      const notices = [thread.trouble && texts.get(thread.trouble), this.#refusal];
      for (const [node, text] of [
        [this.notice, notices.filter(Boolean).join(" ")],
        [this.handoff, handoff ? texts.get(handoff) : ""],
      ]) {
        if (node.textContent !== text) node.textContent = text;
      }
      this.#draw(this.#bubbles());
    });
    if (thread.loaded) this.#announce();
  }

  #toggled() {
    this.history.set(this.panel.matches(":modal"));
    this.thread.tab.set("open", this.panel.open);
    this.thread.setOpen(this.panel.open);
    this.render();
  }

  #notify(name, values) {
    this.#refusal = name ? this.texts.get(name, values) : null;
    this.render();
  }

  #send(text, files, answers) {
    this.#refusal = null;
    this.thread.send(text, files, answers);
    this.log.scrollTop = this.log.scrollHeight;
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

  /** Return what each row shows. */
  #bubbles() {
    const { entries, outbox, awaited, preview, state } = this.thread;
    const greeting = this.texts.get("greeting");
    const bubbles = greeting ? [{ key: "greeting", kind: "theirs", text: greeting }] : [];
    entries.forEach((entry, index) => {
      const { id, text, reply, attachments: files, buttons, question } = entry;
      const key = `reply ${entry.number}`;
      if (text !== null) bubbles.push({ key: id, kind: "mine", text, files });
      if (isFromUs(entry)) {
        const kind = entry.author === "person" ? "theirs person" : "theirs";
        const later = buttons.length ? [...entries.slice(index + 1), ...outbox] : [];
        // Whatever the visitor writes after a question is its answer.
        const pressed = later.some((each) => (question ? each.text !== null : buttons.includes(each.text)));
        const own = text === null ? { files, buttons, pressed, question } : {};
        bubbles.push({ key, kind, text: reply.trim(), blocks: entry.blocks, ...own });
      } else if (entry === awaited) {
        const written = preview?.id === id && preview.text.trim();
        if (written) bubbles.push({ key, kind: "theirs writing", text: written });
        else if (state === "agent") bubbles.push({ key, kind: "theirs typing", text: "" });
      }
    });
    const kind = "mine unsent";
    return [...bubbles, ...outbox.map(({ id, text, files }) => ({ key: id, kind, text, files }))];
  }

  /** Rows that have not changed are left alone, and with them the selection and the focus. */
  #draw(bubbles) {
    const keys = new Set(bubbles.map(({ key }) => key));
    for (const [key, row] of this.#rows) {
      if (!keys.has(key) && this.#rows.delete(key)) row.node.remove();
    }
    bubbles.forEach((bubble, index) => {
      const { key, kind, text, pressed } = bubble;
      const row = this.#rows.get(key) ?? { node: element("div", {}) };
      if (row.kind !== kind || row.text !== text || row.pressed !== pressed) {
        this.#fill(row.node, bubble);
      }
      this.#rows.set(key, Object.assign(row, { kind, text, pressed }));
      const there = this.log.children[index] ?? null;
      if (there !== row.node) this.log.insertBefore(row.node, there);
    });
  }

  #fill(row, bubble) {
    const { kind, text, files = [], buttons = [] } = bubble;
    const { texts } = this;
    row.className = `row ${kind}`;
    const speaker = texts.get(kind.startsWith("mine") ? "you" : "assistant");
    const isTyping = kind === "theirs typing";
    row.replaceChildren(
      kind === "theirs person"
        ? element("small", { class: "author" }, texts.get("person"))
        : element("span", { class: "unseen" }, isTyping ? texts.get("typing") : `${speaker}: `),
      ...files.map((file) => this.#file(file)),
    );
    if (text || isTyping) {
      row.append(element("div", { class: "bubble", dir: "auto" }, ...this.#content(bubble)));
    }
    if (buttons.length) row.append(this.#choices(bubble));
    if (kind === "mine unsent") row.append(element("small", {}, texts.get("sending")));
  }

  #content({ kind, text, blocks }) {
    if (kind === "theirs typing") return [1, 2, 3].map(() => element("i", {}));
    if (kind === "theirs writing") return previewed(text);
    if (kind.startsWith("mine")) return [text];
    return blocks ? formatted(blocks) : withLinks(text);
  }

  #file(file) {
    const { thread, texts } = this;
    if (!file.id || file.error) return element("div", { class: "file" }, ...fileLabel(file, texts));
    const onFailed = () => this.#notify("notLoaded", file);
    const resizing = (change) => this.#stayingAtTheEnd(change);
    return attachmentButton(file, { thread, texts, onFailed, resizing });
  }

  #choices({ buttons, pressed, question = "" }) {
    const choices = buttons.map((label) => {
      const choice = element("button", { class: "choice", type: "button", dir: "auto" }, label);
      choice.disabled = pressed;
      choice.onclick = () => {
        this.#send(label, [], question);
        (TOUCH.matches ? this.log : this.composer.input).focus();
      };
      return choice;
    });
    return element("div", { class: "choices" }, ...choices);
  }

  #announce() {
    const answered = this.thread.entries.filter(isFromUs);
    const fresh = answered.filter((entry) => this.#announced?.has(entry.number) === false);
    this.#announced = new Set(answered.map((entry) => entry.number));
    if (!answered.length) this.announcer.replaceChildren();
    if (!fresh.length || !this.panel.open) return;
    const lines = fresh.map(({ number, author }) => {
      const { node } = this.#rows.get(`reply ${number}`);
      const parts = node.querySelectorAll(".name, .bubble, .choice");
      const said = Array.from(parts, (part) => part.innerText).join(" ");
      const speaker = this.texts.get(author === "person" ? "person" : "assistant");
      return element("p", {}, `${speaker}: ${said}`);
    });
    this.announcer.replaceChildren(...lines);
  }
}
