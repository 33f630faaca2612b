// A knowledge's page: uploading files, and following a sync without disturbing what is being typed.

import { _ } from "./language.js";
import { ask, complaint, post, rendered } from "./server.js";

const upload = document.querySelector("form#upload");
let timer;

async function renew(address) {
  const page = rendered(await (await ask(address, {})).text());
  // A form that left the page while its question was open could not be sent.
  if (document.querySelector("dialog[open], [data-live] form[aria-busy]")) return;
  for (const old of document.querySelectorAll("[data-live]")) {
    const part = page.getElementById(old.id);
    for (const { id } of old.querySelectorAll("details[open]")) page.getElementById(id)?.setAttribute("open", "");
    if (!part.isEqualNode(old)) old.replaceWith(part);
  }
}

function follow() {
  const address = document.querySelector("[data-busy]")?.dataset.busy;
  clearTimeout(timer);
  // A failed request is made again. The tab's title tells of a lost connection.
  if (address) timer = setTimeout(() => renew(address).then(follow, follow), 1000);
}

async function send(file) {
  if (file.size > upload.dataset.most) throw new Error(_("It is too large. Split it up."));
  await post(`${upload.action}?${new URLSearchParams({ name: file.name })}`, file);
}

upload?.addEventListener("change", async ({ target: field }) => {
  const files = [...field.files];
  const progress = upload.querySelector("progress");
  const report = (error) => upload.append(complaint(error));
  for (const earlier of upload.querySelectorAll(".banner")) earlier.remove();
  Object.assign(progress, { hidden: false, max: files.length, value: 0 });
  field.disabled = true;
  upload.ariaBusy = "true";
  upload.toggleAttribute("data-importing", true);
  for (const file of files) {
    await send(file).catch(({ message, cause }) => {
      report({ message: message.includes(file.name) ? message : `${file.name}: ${message}`, cause });
    });
    progress.value += 1;
  }
  await renew(upload.dataset.then).catch(report);
  upload.toggleAttribute("data-importing", false);
  upload.ariaBusy = null;
  Object.assign(field, { disabled: false, value: "" });
  progress.hidden = true;
  follow();
});

follow();
