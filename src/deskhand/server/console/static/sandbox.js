// The panel that says what a sandbox changed and would have sent, and answers its approvals.

import { complaint, post, rendered } from "./server.js";

/**
 * Work the panel in `parent`, and return a function that brings it up to date.
 * `afterAction` is given the messages of `conversation()` each time that a button has acted.
 */
export function setUpSandbox(parent, conversation = () => "", afterAction = () => {}) {
  async function update(action = "", run = "") {
    const panel = parent.querySelector("[data-sandbox]");
    const body = new URLSearchParams({ place: panel.dataset.place, conversation: conversation(), action, run });
    panel.inert = true;
    try {
      const latest = rendered(await (await post(panel.dataset.sandbox, body)).text());
      parent.querySelector("[data-sandbox]").replaceWith(latest.querySelector("[data-sandbox]"));
      if (action) afterAction([...latest.querySelector("[data-thread]").children]);
    } catch (error) {
      panel.inert = panel.hidden = false;
      panel.prepend(complaint(error));
    }
  }

  parent.addEventListener("click", (event) => {
    const button = event.target.closest("[data-sandbox] [data-action]");
    if (button && !parent.ariaBusy) update(button.dataset.action, button.dataset.run);
  });
  // The panel is short, so a change that is opened would mostly be out of sight.
  const reveal = ({ target }) => target.matches(".effect[open]") && target.scrollIntoView({ block: "nearest" });
  parent.addEventListener("toggle", reveal, true);
  return update;
}
