// The import page: a preview at every change, and then progress.

import { _, number } from "./language.js";
import { complaint, events, post, rendered } from "./server.js";

export function setUpImport(form) {
  const picker = form.querySelector("[type=file]");
  const preview = form.querySelector("[data-preview-here]");
  const progress = form.querySelector("[data-progress]");
  const { collection } = form.elements;
  let file, sending;
  let suggested = "";
  let isPreviewed = false;
  // While the columns or the collection are new, only what the person chose for them is sent.
  let hasNewColumns = true;
  const chosen = new Set();

  function showProgress(text, done, total) {
    const bar = progress.querySelector("progress");
    progress.hidden = false;
    progress.querySelector("span").textContent = text;
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
  }

  async function checkFile() {
    if (file.size > picker.dataset.most) throw new Error(picker.dataset.tooLarge);
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(_("The file has changed since you chose it. Choose it again."));
    });
  }

  async function send(address, doing, handle) {
    sending?.abort();
    const { signal } = (sending = new AbortController());
    const filled = [...new FormData(form)].filter(([, value]) => value);
    const query = new URLSearchParams([...filled, ["name", file.name]]);
    if (hasNewColumns) {
      for (const name of ["key", "customer_column", "type"]) {
        if (!chosen.has(name)) query.delete(name);
      }
      if (!chosen.has("type")) query.set("guess_types", "on");
    }
    form.querySelector(":scope > [role=alert]")?.remove();
    form.ariaBusy = "true";
    showProgress(doing);
    try {
      await checkFile();
      await handle(await post(`${address}?${query}`, file, signal));
    } catch (error) {
      if (signal.aborted) return;
      progress.before(complaint(error));
    }
    form.ariaBusy = null;
    progress.hidden = true;
  }

  function takeFile() {
    [file] = picker.files;
    // Or choosing the same file again, once it has been mended, would be no change.
    picker.value = "";
    preview.replaceChildren();
    hasNewColumns = true;
    chosen.clear();
    form.querySelector("[data-file-name]").textContent = file.name;
    if (collection.value && collection.value !== suggested) return;
    collection.value = suggested = file.name.replace(/\.\w+$/, "").replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "_");
  }

  function showPreview() {
    isPreviewed = false;
    return send(form.dataset.preview, _("Reading the file…"), async (response) => {
      const latest = rendered(await response.text());
      const focused = document.activeElement.id;
      preview.replaceChildren(latest);
      hasNewColumns = !preview.querySelector("table");
      document.getElementById(focused)?.focus();
      isPreviewed = Boolean(preview.querySelector("button"));
    });
  }

  async function importFile() {
    const cards = [form.firstElementChild, preview];
    for (const card of cards) card.inert = true;
    form.toggleAttribute("data-importing");
    await send(form.action, _("Importing…"), async (response) => {
      for await (const [name, { html, done, total }] of events(response)) {
        if (name === "done") form.replaceWith(rendered(html));
        else if (total) showProgress(_("Importing: {done} of {total}", { done: number(done), total: number(total) }), done, total);
      }
    });
    form.toggleAttribute("data-importing");
    for (const card of cards) card.inert = false;
    document.getElementById("imported")?.focus();
  }

  form.addEventListener("change", ({ target }) => {
    if (target.name === "declare") return;
    const findsColumns = "findsColumns" in target.dataset;
    if (findsColumns) chosen.clear();
    else chosen.add(target.name);
    // A collection has its own key column and types, and a locale may reveal more types.
    if (findsColumns || target === collection || target.name === "locale") hasNewColumns = true;
    if (picker.files.length) takeFile();
    if (file) showPreview();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // After a preview that failed, what is on the page is of other settings.
    if (file && !form.ariaBusy) (isPreviewed ? importFile : showPreview)();
  });
}
