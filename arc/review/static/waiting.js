// For the person who walked away: the tab's title counts what waits, and the browser tells of each new gate.
import { ask, one } from "./dom.js";

const { root } = document.body.dataset;
let title = document.title;
let known = null;

export function setTitle(next = title) {
  title = next;
  document.title = known?.length ? `(${known.length}) ${title}` : title;
}

export async function countWaiting() {
  const gates = await ask(`${root}/waiting`).then((response) => response.json()).catch(() => null);
  if (!gates) return;
  const news = gates.filter(({ digest }) => known && !known.includes(digest));
  known = gates.map(({ digest }) => digest);
  setTitle();
  if (window.Notification?.permission !== "granted" || document.hasFocus()) return;
  for (const { id, digest, text } of news) {
    // The tag makes one notification of those from several tabs.
    new Notification("Arc waits for you", { body: text, tag: digest }).onclick = () => {
      window.focus();
      location.assign(`${root}/tasks/${encodeURIComponent(id)}`);
    };
  }
}

const offer = () => (one("#alerts").hidden = window.Notification?.permission !== "default");
one("#alerts").onclick = () => Notification.requestPermission().then(offer);
offer();
