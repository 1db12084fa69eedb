// Clicks, keys and the decision.
import { commentOn, draft, forget, restore } from "./comments.js";
import { all, ask, focusOn, notify, one, page } from "./dom.js";
import { refresh, watch } from "./live.js";

const PLACES = ".card, [data-place], .row, .file > summary";
const LANDMARKS = "main section > :is(h1, h2), .file > summary";

function open(name) {
  if (!one(`[data-opens=${name}]:enabled`)) return;
  const dialog = document.getElementById(name);
  for (const progress of all(".progress", dialog)) progress.replaceChildren();
  one("#unseen")?.toggleAttribute("hidden", !one(":is(#stray, #changes) .load:not(.quiet)"));
  dialog.showModal();
}

async function decide(button) {
  const verb = button.dataset.decides;
  const progress = one(".progress", button.closest("dialog"));
  const { reason, comments } = draft();
  const remarks = { reason, comments: Object.entries(comments).map(([place, text]) => ({ place, text })) };
  const body = JSON.stringify({ verb, digest: page().dataset.digest, ...(verb === "reject" && remarks) });
  const say = (tone, textContent) => Object.assign(progress, { className: `progress ${tone}`, textContent });
  const slow = setTimeout(say, 1000, "", "Waiting. If your key needs a passphrase or a touch, see the terminal.");
  button.disabled = true;
  page().ariaBusy = true;
  say("", "");
  try {
    const response = await ask(location.pathname, { method: "POST", body });
    const { data } = await response.json();
    forget();
    await refresh(true);
    const said = verb === "approve" ? "Approved." : "Sent back.";
    notify("good", `${said} ${data.status === "done" ? "The task is done." : "Tell the agent to go on."}`);
    setTimeout(() => one("#notice.good") && notify(""), 8000);
  } catch (error) {
    say("bad", error.message);
    button.disabled = false;
    if (!button.closest("dialog").open) notify("bad", error.message);
  } finally {
    clearTimeout(slow);
    page().ariaBusy = null;
  }
}

async function load(button) {
  const diff = button.closest(".diff");
  button.disabled = true;
  try {
    const response = await ask(`${location.pathname}/files/${button.dataset.loads}`);
    diff.innerHTML = await response.text();
    restore();
    focusOn(diff.previousElementSibling, "start");
  } catch (error) {
    button.textContent = error.message;
    button.disabled = false;
  }
}

// A batch of rows is asked first, as measuring a row out of sight would lay it out.
function isAbove(stop) {
  const batch = stop.closest(".rows")?.getBoundingClientRect();
  if (batch && (batch.bottom < 0 || batch.top > innerHeight)) return batch.bottom < 0;
  return stop.getBoundingClientRect().top < 0;
}

// From where the focus is; or, once that has been scrolled away, from what is in sight.
function move(selector, forward, block) {
  const stops = all(selector).filter((stop) => !stop.closest("details:not([open]) > .diff"));
  const from = document.activeElement;
  const box = from.getBoundingClientRect();
  const anchored = from.closest("main") && box.bottom > 0 && box.top < innerHeight;
  const side = forward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isNext = anchored
    ? (stop) => from.compareDocumentPosition(stop) & side
    : (stop) => !isAbove(stop) === forward;
  const next = forward ? stops.find(isNext) : stops.findLast(isNext);
  if (!next) return;
  if (next.matches("summary") && block === "start") next.parentElement.scrollIntoView();  // it sticks to the top
  focusOn(next, block);
}

const KEYS = {
  j: () => move(PLACES, true),
  k: () => move(PLACES, false),
  n: () => move(LANDMARKS, true, "start"),
  p: () => move(LANDMARKS, false, "start"),
  c: () => commentOn(document.activeElement),
  a: () => open("approve"),
  s: () => open("reject"),
  u: () => one("#home").click(),
  "?": () => open("help"),
};

document.addEventListener("keydown", (event) => {
  const dialog = one("dialog[open]");
  if (event.ctrlKey || event.metaKey) {
    if (dialog && event.key === "Enter" && !event.repeat) {
      event.preventDefault();
      one("[data-decides]", dialog)?.click();
    }
    return;
  }
  if (dialog || event.altKey || event.target.matches("textarea")) return;
  // With a Korean or a Cyrillic layout, the key's place stands for its letter.
  const key = /^[ -~]$/.test(event.key) ? event.key : event.code.replace("Key", "");
  if (Object.hasOwn(KEYS, key.toLowerCase())) {
    event.preventDefault();
    KEYS[key.toLowerCase()]();
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (target.matches(".add-comment, .row i")) commentOn(target);
  else if (button?.dataset.opens) open(button.dataset.opens);
  else if (button?.dataset.decides) decide(button);
  else if (button?.dataset.loads) load(button);
  else if (button?.matches("[data-closes]")) button.closest("dialog").close();
  const link = target.closest("a[href^='#file-']");
  if (link) one(link.hash)?.setAttribute("open", "");
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
restore();
watch();
