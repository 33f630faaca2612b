// An agent's page: the collection pickers, the list of tools, and the test chat.

import { complaint, element, events, post, rendered } from "./server.js";
import { setUpSandbox } from "./sandbox.js";

export function setUpAgent(form) {
  const tools = form.querySelector("#tools");
  let asking;

  async function showTools() {
    asking?.abort();
    const { signal } = (asking = new AbortController());
    try {
      const response = await post(form.dataset.tools, new FormData(form), signal);
      const latest = rendered(await response.text());
      // A screen reader reads the list out whenever it is replaced.
      if (latest.textContent.trim() !== tools.textContent.trim()) tools.replaceChildren(latest);
    } catch (error) {
      if (!signal.aborted) tools.replaceChildren(complaint(error));
    }
  }

  for (const field of form.querySelectorAll(".picker > input")) {
    field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      makeChips(field);
      showTools();
    });
    field.addEventListener("change", () => makeChips(field));
  }
  const { enabled, switch_chosen: chosen } = form.elements;
  enabled.addEventListener("change", () => (chosen.value = "yes"));
  if (chosen.value === "") {
    // The switch follows an agent's first collections, until someone sets it by hand.
    form.addEventListener("input", ({ target }) => {
      if (chosen.value || !["read", "write"].includes(target.name)) return;
      const sent = new FormData(form);
      enabled.checked = [...sent.getAll("read"), ...sent.getAll("write")].some((name) => name.trim());
    });
  }
  form.addEventListener("change", showTools);
}

function makeChips(field) {
  const template = field.parentElement.querySelector("template");
  for (const name of field.value.match(/[^\s,]+/g) ?? []) {
    const known = [...field.parentElement.querySelectorAll(".chip input")].find((box) => box.value === name);
    if (known) {
      known.checked = true;
      continue;
    }
    const chip = template.content.cloneNode(true);
    chip.querySelector("input").value = chip.querySelector("span").textContent = name;
    template.before(chip);
  }
  field.value = "";
}

export function setUpChat(form) {
  const { text, customer, conversation } = form.elements;
  const thread = form.querySelector(".thread");
  const invitation = thread.firstElementChild;
  const updatePanel = setUpSandbox(form, () => conversation.value, showMessages);
  showMessages([...thread.children].slice(1));

  function showMessages(messages) {
    if (!messages.length) conversation.value = "";
    thread.replaceChildren(...(messages.length ? messages : [invitation]));
    thread.scrollTop = thread.scrollHeight;
  }

  function restart() {
    if (form.ariaBusy) return;
    showMessages([]);
    updatePanel();
  }

  form.querySelector("[data-restart]").addEventListener("click", restart);
  customer.addEventListener("change", restart);
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    const sent = new FormData(form);
    form.ariaBusy = "true";
    customer.readOnly = true;
    invitation.remove();
    thread.append(element("p", "said", text.value));
    text.value = "";
    try {
      thread.scrollTop = thread.scrollHeight;
      for await (const [name, data] of events(await post(form.action, sent))) {
        show(thread, name, data);
        if (name === "done") conversation.value = data.conversation;
        thread.scrollTop = thread.scrollHeight;
      }
    } catch (error) {
      thread.append(complaint(error));
      text.value ||= sent.get("text");
    }
    for (const call of thread.querySelectorAll(".pending")) call.classList.remove("pending");
    await updatePanel();
    form.ariaBusy = null;
    customer.readOnly = false;
    thread.scrollTop = thread.scrollHeight;
  });
}

function show(thread, name, data) {
  // A turn has one reply, which stays below its calls.
  const reply = () =>
    thread.appendChild(thread.querySelector(".reply:not(:has(~ .said))") ?? element("p", "reply", ""));
  if (name === "text") {
    if (data.kept === undefined) reply().append(data.text);
    else reply().textContent = data.kept;
  } else if (name === "done") {
    reply().textContent = data.text;
    if (data.failure) thread.append(element("p", "banner bad", data.failure));
  } else {
    const call = rendered(data.html).firstElementChild;
    const started = [...thread.querySelectorAll(".pending")].find((each) => each.dataset.call === call.dataset.call);
    if (name === "tool_call" && started) started.replaceWith(call);
    else thread.append(call);
  }
}
