// Keeps the page up to date, but never swaps what a person is deciding on under their eyes.
import { edits, restore, save } from "./comments.js";
import { STOPPED, all, make, notify, one, page } from "./dom.js";
import { filesInSight, keepingPlace } from "./place.js";
import { countWaiting, setTitle } from "./waiting.js";

const PAUSE_MS = 1500;
let version = `"${page().dataset.version}"`;
let troubled = false;
export const folded = new Set(); // by the reader

function swap(next) {
  for (const details of all("details[id]", next)) {
    details.open = document.getElementById(details.id)?.open || (details.open && !folded.has(details.id));
  }
  setTitle(next.ownerDocument.title);
  keepingPlace(() => {
    page().replaceWith(next);
    restore();
  });
}

function holdBack() {
  page().classList.add("outdated");
  for (const button of all("#page [data-opens], [data-decides]")) button.disabled = true;
  for (const progress of all(".progress")) progress.textContent ||= "This has changed. Cancel, and look at it again.";
  const show = make("button", { type: "button", onclick: () => (notify(""), refresh({ decided: true })) }, "Show it as it is now");
  notify("warn", "This changed after it was shown to you.", show);
}

function trouble(tone, text) {
  troubled = true;
  notify(tone, text);
}

// `anew` asks for the page though its version is known. After `decided`, whatever is there now may be shown.
export async function refresh({ anew = false, decided = false } = {}) {
  if (anew) version = "";
  await save();
  const moment = () => [location.search, edits.made, edits.saved].join();
  const [shown, asked] = [page(), moment()];
  const query = new URLSearchParams(location.search);
  for (const file of filesInSight()) for (const name of [file.id, file.dataset.after]) query.append("reading", name);
  const headers = decided ? {} : { "If-None-Match": version };
  const response = await fetch(`${location.pathname}?${query}`, { headers }).catch(() => null);
  const html = (await response?.text().catch(() => "")) ?? "";
  const overtaken = shown !== page() || asked !== moment();
  if (overtaken) return decided && refresh({ decided });
  const next = one("#page", new DOMParser().parseFromString(html, "text/html"));
  if (!next && response?.status !== 304) {
    return trouble("bad", response?.status === 500 ? "Arc failed. Its terminal says why." : STOPPED);
  }
  // While checks run, say, Arc has only the record to show. What is on the page is the better of the two.
  if (next?.dataset.obstacle && !page().dataset.obstacle && !decided) return trouble("warn", next.dataset.obstacle);
  if (troubled) {
    troubled = false;
    page().matches(".outdated") ? holdBack() : notify("");
  }
  if (!next || (!decided && one("#page[aria-busy]"))) return;

  if (!decided && page().matches(".deciding")) {
    const writing = one("#page dialog[open], textarea:focus");
    if (next.dataset.digest !== page().dataset.digest && (page().dataset.digest || writing)) {
      version = response.headers.get("ETag");
      return holdBack();
    }
    if (writing) return;
    if (page().matches(".outdated")) notify("");
  }
  version = response.headers.get("ETag");
  swap(next);
}

export async function watch() {
  for (;;) {
    await countWaiting();
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 4 * PAUSE_MS : PAUSE_MS));
    if (!document.hidden) await refresh();
  }
}
