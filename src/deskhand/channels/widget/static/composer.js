// The box in which a visitor writes a message and attaches its files.

class Composer {
  #files = [];
  #tab = null;

  /** `onNotice` takes a text's name and values, or nothing to clear the notice. */
  constructor(texts, limits, { onSend, onNotice, resizing }) {
    Object.assign(this, { texts, limits, onSend, onNotice, resizing });
    const placeholder = texts.get("placeholder");
    const prompt = { placeholder, "aria-label": placeholder };
    this.input = element("textarea", { rows: 1, enterkeyhint: "send", ...prompt });
    this.picker = element("input", { type: "file", multiple: "", hidden: "" });
    this.attacher = button("attach", texts.get("attach"), icon("clip"));
    this.sender = button("send", texts.get("send"), icon("send"));
    this.chips = element("ul", { class: "chips" });
    const controls = [this.picker, this.attacher, this.input, this.sender];
    this.node = element("div", { class: "composer" }, this.chips, ...controls);
    this.#listen();
  }

  #listen() {
    this.sender.onclick = () => this.submit();
    // This keeps the focus in the box, and so a phone's keyboard up.
    this.sender.onmousedown = (event) => event.preventDefault();
    this.attacher.onclick = () => this.picker.click();
    this.picker.onchange = () => {
      this.attach(this.picker.files);
      this.picker.value = "";
      if (!TOUCH.matches) this.input.focus();
    };
    this.input.oninput = () => this.fit();
    this.input.onpaste = (event) => {
      const { files, types } = event.clipboardData;
      // Office programs put a picture of the copied text beside the text itself.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.attach(files);
    };
  }

  /** Show the draft that this tab has kept. */
  load(tab) {
    this.#tab = tab;
    this.input.value = tab.get("draft") ?? "";
    this.#setFiles(tab.get("files") ?? []);
  }

  attach(files) {
    this.onNotice();
    const { attachment_bytes: bytes, attachments_per_message: count } = this.limits;
    for (const file of files) {
      const { name, size } = file;
      if (size > bytes) this.onNotice("fileTooLarge", { name, size: this.texts.size(bytes) });
      else if (!size) this.onNotice("fileUnreadable", { name });
      else if (this.#files.length >= count) this.onNotice("tooManyFiles", { count });
      else this.#setFiles([...this.#files, unsentFiles.add(file)]);
    }
  }

  /** Put a refused message back, before whatever was written since. */
  restore({ text, files }) {
    this.input.value = [text, this.input.value].filter(Boolean).join("\n");
    this.#setFiles([...files, ...this.#files]);
  }

  submit() {
    const [text, files] = [this.input.value.trim(), this.#files];
    const { message_chars: chars, attachments_per_message: count } = this.limits;
    if (!text && !files.length) return;
    if ([...text].length > chars) return this.onNotice("tooLong");
    if (files.length > count) return this.onNotice("tooManyFiles", { count });
    this.input.value = "";
    this.#setFiles([]);
    this.onSend(text, files);
  }

  /** Keep the draft, and make the box as high as its text. */
  fit() {
    const text = this.input.value;
    this.#tab.set("draft", text);
    this.sender.setAttribute("aria-disabled", !text.trim() && !this.#files.length);
    this.resizing(() => {
      this.input.style.height = "";
      if (text && this.input.scrollHeight) this.input.style.height = `${this.input.scrollHeight}px`;
    });
  }

  #setFiles(files) {
    this.#files = files;
    this.#tab.set("files", files.length ? files : null);
    this.resizing(() => this.chips.replaceChildren(...files.map((file) => this.#chip(file))));
    this.fit();
  }

  #chip(file) {
    const remover = button("remove", this.texts.get("remove", file), icon("close"));
    remover.onclick = () => {
      unsentFiles.remove(file);
      this.#setFiles(this.#files.filter((other) => other !== file));
      this.onNotice();
      this.attacher.focus();
    };
    return element("li", { class: "file" }, ...fileLabel(file, this.texts), remover);
  }
}
