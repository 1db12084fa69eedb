// Keeps the page up to date, but never swaps what a person is deciding on under their eyes.
import { restore } from "./comments.js";
import { STOPPED, all, make, notify, one, page } from "./dom.js";

const PAUSE_MS = 1500;
let version = `"${page().dataset.version}"`;
let lost = false;

function swap(next) {
  const open = new Map(all("details[id]").map((details) => [details.id, details.open]));
  for (const details of all("details[id]", next)) details.open = open.get(details.id) ?? details.open;
  const focused = document.activeElement.id;
  const top = scrollY;
  const sameGate = page().dataset.digest === one("#page", next).dataset.digest;
  document.title = next.title;
  page().replaceWith(one("#page", next));
  restore();
  document.getElementById(focused)?.focus({ preventScroll: true });
  scrollTo(0, sameGate ? top : 0);
}

function holdBack() {
  page().classList.add("outdated");
  for (const button of all("#page [data-opens], [data-decides]")) button.disabled = true;
  for (const progress of all(".progress")) progress.textContent ||= "This has changed. Cancel, and look at it again.";
  const show = make("button", { type: "button", onclick: () => (notify(""), refresh(true)) }, "Show it as it is now");
  notify("warn", "This changed after it was shown to you.", show);
}

export async function refresh(asked = false) {
  const shown = page();
  const headers = asked ? {} : { "If-None-Match": version };
  const response = await fetch(location.pathname, { headers }).catch(() => null);
  const html = (await response?.text().catch(() => "")) ?? "";
  if (!asked && shown !== page()) return;  // a later answer came first
  const next = one("#page", new DOMParser().parseFromString(html, "text/html"));
  if (!next && response?.status !== 304) {
    lost = true;
    return notify("bad", response?.status === 500 ? "Arc failed. Its terminal says why." : STOPPED);
  }
  if (lost) {
    lost = false;
    page().matches(".outdated") ? holdBack() : notify("");
  }
  if (!next || (!asked && one("#page[aria-busy]"))) return;

  if (!asked && page().matches(".deciding")) {
    if (next.dataset.digest !== page().dataset.digest) {
      version = response.headers.get("ETag");
      return holdBack();
    }
    if (one("#page dialog[open], textarea:focus")) return;
    if (page().matches(".outdated")) notify("");
  }
  version = response.headers.get("ETag");
  swap(next.ownerDocument);
}

export async function watch() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 4 * PAUSE_MS : PAUSE_MS));
    await refresh();
  }
}
