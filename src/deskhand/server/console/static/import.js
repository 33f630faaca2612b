// The import page: a preview at every change, and then progress.

import { events, post, rendered } from "./server.js";

const MOST_BYTES = 100 * 1024 * 1024;

export function setUpImport(form) {
  const picker = form.querySelector("[type=file]");
  const preview = form.querySelector("[data-preview-here]");
  const alert = form.querySelector("[data-error]");
  const progress = form.querySelector("[data-progress]");
  let sending;

  function showProgress(text, done, total) {
    const bar = progress.querySelector("progress");
    progress.hidden = false;
    progress.querySelector("span").textContent = text;
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
  }

  async function send(address, doing, handle) {
    sending?.abort();
    const { signal } = (sending = new AbortController());
    const [file] = picker.files;
    const query = new URLSearchParams([...new FormData(form), ["name", file.name]]);
    alert.hidden = true;
    form.ariaBusy = "true";
    showProgress(doing);
    try {
      if (file.size > MOST_BYTES) throw new Error("The file is over 100 MB. Split it.");
      await handle(await post(`${address}?${query}`, file, signal));
    } catch (error) {
      if (signal.aborted) return;
      Object.assign(alert, { textContent: error.message, hidden: false });
    }
    form.ariaBusy = null;
    progress.hidden = true;
  }

  form.addEventListener("change", ({ target }) => {
    const [file] = picker.files;
    if (target === picker) preview.replaceChildren();
    form.querySelector("[data-file-name]").textContent = file?.name ?? "Choose a file, or drop it here";
    if (!file) return;
    form.elements.collection.value ||= file.name.replace(/\.\w+$/, "").replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "_");
    send(form.dataset.preview, "Reading the file…", async (response) => {
      const focused = document.activeElement.id;
      preview.replaceChildren(rendered(await response.text()));
      document.getElementById(focused)?.focus();
    });
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy || !preview.querySelector("button")) return;
    form.inert = true;
    await send(form.action, "Importing…", async (response) => {
      for await (const [name, { html, done, total }] of events(response)) {
        if (name === "done") form.replaceWith(rendered(html));
        else if (total) showProgress(`Importing: ${done.toLocaleString()} of ${total.toLocaleString()}`, done, total);
      }
    });
    form.inert = false;
  });
}
