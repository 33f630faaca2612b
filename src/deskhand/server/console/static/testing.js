// Shows the page again once the scenarios that were running have ended.

import { ask } from "./server.js";

const address = document.querySelector("[data-testing]").dataset.testing;

async function follow() {
  // A failed request is made again. The tab's title tells of a lost connection.
  const state = await ask(address, {})
    .then((answer) => answer.json())
    .catch(() => ({ running: true }));
  if (state.running) setTimeout(follow, 1000);
  else location.replace(document.querySelector("nav [aria-current=page]").href);
}

setTimeout(follow, 500);
