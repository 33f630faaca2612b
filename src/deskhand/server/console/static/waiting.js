// On every page: how many wait for a person, in the navigation and the tab's title, and the sound.

import { number } from "./language.js";
import { ask } from "./server.js";

const source = document.querySelector("[data-counts]");
const title = document.title;
let last = JSON.parse(source.dataset.counts);
let audio;

export const isMuted = () => localStorage.getItem("deskhand.muted") === "true";
export const setMuted = (muted) => localStorage.setItem("deskhand.muted", muted);

// Safari lets a page play sounds only through a context that was started by a click or a key.
for (const type of ["click", "keydown"]) {
  addEventListener(type, () => (audio ??= new AudioContext()), { once: true, capture: true });
}

export function chime() {
  if (isMuted()) return;
  audio ??= new AudioContext();
  audio.resume();
  for (const [delay, frequency] of [[0, 660], [0.16, 880]]) {
    const at = audio.currentTime + delay;
    const tone = new OscillatorNode(audio, { frequency });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.25, at).exponentialRampToValueAtTime(0.001, at + 0.6);
    tone.connect(volume).connect(audio.destination);
    tone.start(at);
    tone.stop(at + 0.6);
  }
}

export function showCounts(counts) {
  const isNewWait = counts.newest_wait > last.newest_wait || counts.waiting > last.waiting;
  const isNewMessage = counts.mine_unread > last.mine_unread && counts.mine === last.mine;
  if (isNewWait || (isNewMessage && !document.hasFocus())) chime();
  last = counts;
  for (const badge of document.querySelectorAll("[data-waiting]")) {
    badge.hidden = !counts.waiting;
    badge.firstChild.data = number(counts.waiting);
  }
  const calling = counts.waiting + counts.mine_unread;
  document.title = calling ? `(${number(calling)}) ${title}` : title;
}

/** Call `refresh` each second, in a background tab too. The tab's title shows when it fails. */
export function everySecond(refresh) {
  let isBusy = false;
  new Worker(new URL("ticker.js", import.meta.url)).onmessage = async () => {
    if (isBusy) return;
    isBusy = true;
    await refresh().catch(() => (document.title = `(!) ${title}`));
    isBusy = false;
  };
}

export const askJson = async (address) => (await ask(address, { signal: AbortSignal.timeout(10_000) })).json();

showCounts(last);
// The inbox gets the counts with its other updates.
if (!document.querySelector(".inbox")) everySecond(async () => showCounts(await askJson(source.dataset.address)));
