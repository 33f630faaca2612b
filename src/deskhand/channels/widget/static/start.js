// Reads the script tag, and puts the widget on the page.

const TEXTS = {
  open: "Open the chat",
  unread: "Open the chat. New messages: {count}",
  close: "Close the chat",
  messages: "Messages",
  placeholder: "Write a message",
  send: "Send",
  you: "You",
  assistant: "Assistant",
  typing: "The assistant is writing",
  sending: "Sending…",
  offline: "No connection. Trying again…",
  expired: "Your sign-in has run out. Reload the page to go on.",
  slowDown: "That is a lot of messages. Wait a minute, then send this one again.",
  closedToday: "The assistant cannot answer any more today. Please write again tomorrow.",
  tooLong: "That message is too long. Please shorten it.",
  notSent: "That message could not be sent.",
};
const START_RETRIES_MS = [2000, 10000, 30000];

async function settingsOf(server) {
  for (const wait of [...START_RETRIES_MS, null]) {
    try {
      return await (await request(`${server}widget/settings`)).json();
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

function textsOf(tag, { title, greeting }) {
  const texts = { ...TEXTS, title, greeting };
  for (const name of Object.keys(texts)) {
    texts[name] = tag.dataset[`text${name[0].toUpperCase()}${name.slice(1)}`] ?? texts[name];
  }
  return texts;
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
      onRefused: (text, why) => view.refused(text, why),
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
  view = new View(textsOf(tag, settings), tag.dataset, settings.message_chars);
  connect();
  if (wantedOpen) view.open();
  window.addEventListener("online", () => view.thread.syncNow());
  document.addEventListener("visibilitychange", () => view.thread.syncNow());
}

if (!window.DeskhandChat) start(document.currentScript);
