// Reads the script tag, and puts the widget on the page.

const START_RETRIES_MS = [2000, 10000, 30000];

async function settingsOf(server) {
  for (const wait of [...START_RETRIES_MS, null]) {
    try {
      const locale = encodeURIComponent(pageLanguage());
      return await (await request(`${server}widget/settings?locale=${locale}`)).json();
    } catch (error) {
      console.error(
        `Deskhand: the chat did not start (${error.message}). Check that ${location.origin} ` +
          "is in channels.widget.origins of the live publication.",
      );
      if (wait) await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }
  return null;
}

/** Holds the server's texts, with the tag's `data-text-*` over them. */
class Texts {
  constructor(tag, { texts, title, greeting, language }) {
    Object.assign(this, { tag, language, all: { ...texts, title, greeting } });
    this.plurals = new Intl.PluralRules(language);
  }

  get(name, values = {}) {
    let text = this.tag.dataset[`text${name[0].toUpperCase()}${name.slice(1)}`] ?? this.all[name];
    if (typeof text !== "string") text = text[this.plurals.select(values.count)];
    return text.replace(/\{(count|name|size)\}/g, (whole, key) => values[key] ?? whole);
  }

  size(bytes) {
    const [unit, length] = bytes >= 2 ** 20 ? ["megabyte", 2 ** 20] : ["kilobyte", 2 ** 10];
    const format = { style: "unit", unit, maximumFractionDigits: 1 };
    return Math.max(bytes / length, 0.1).toLocaleString(this.language, format);
  }
}

async function start(tag) {
  const server = new URL(".", tag.src).href;
  let { identity } = tag.dataset;
  let view = null;
  let wantedOpen = false;

  function connect() {
    view.thread?.stop();
    const thread = new Thread(server, identity, {
      onChange: () => view.render(),
      onRefused: (message, why, values) => view.refused(message, why, values),
    });
    view.show(thread);
    thread.run();
  }

  window.DeskhandChat = {
    open: () => (view ? view.open() : void (wantedOpen = true)),
    close: () => (view ? view.close() : void (wantedOpen = false)),
    identify(given) {
      identity = given;
      if (view) connect();
    },
  };

  const settings = await settingsOf(server);
  if (!settings) return;
  if (!document.body) {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  view = new View(new Texts(tag, settings), tag.dataset, settings);
  unsentFiles.removeOld();
  connect();
  // The entry is current if the page was reloaded while the chat filled the screen.
  if (wantedOpen || view.history.isCurrent) view.open();
  window.addEventListener("online", () => view.thread.syncNow());
  document.addEventListener("visibilitychange", () => view.thread.syncNow());
}

if (!window.DeskhandChat) start(document.currentScript);
