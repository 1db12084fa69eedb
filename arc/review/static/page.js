// Clicks, keys and the decision.
import { commentOn, draft, placeOf, restore, written } from "./comments.js";
import { all, ask, notify, one, page } from "./dom.js";
import { folded, refresh, watch } from "./live.js";
import { LANDMARKS, PLACES, move } from "./place.js";

function open(name) {
  if (!one(`[data-opens=${name}]:enabled`)) return;
  const dialog = document.getElementById(name);
  for (const progress of all(".progress", dialog)) progress.replaceChildren();
  dialog.showModal();
}

async function decide(button) {
  const verb = button.dataset.decides;
  const progress = one(".progress", button.closest("dialog"));
  const comments = written().map((comment) => ({ place: placeOf(comment), text: comment.text }));
  const through = one("[name=through]:checked")?.value || null;
  const details = verb === "reject" ? { reason: draft.reason, comments } : { through, waiver: one("#waiver")?.value };
  const body = JSON.stringify({ verb, digest: page().dataset.digest, ...details });
  const say = (tone, textContent) => Object.assign(progress, { className: `progress ${tone}`, textContent });
  const slow = setTimeout(say, 1000, "", "Waiting. If your key needs a passphrase or a touch, see the terminal.");
  button.disabled = true;
  page().ariaBusy = true;
  say("", "");
  try {
    const response = await ask(location.pathname, { method: "POST", body });
    const { data } = await response.json();
    await refresh({ decided: true });
    scrollTo(0, 0);
    const number = comments.length ? `, with ${comments.length} comment${comments.length > 1 ? "s" : ""}` : "";
    const said = verb === "approve" ? `Approved${through ? ` through ${through}` : ""}.` : `Sent back${number}.`;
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

// The address remembers what was asked for, so that it stays open through an update or a reload.
function load(button) {
  const asked = new URLSearchParams(location.search);
  asked.append("open", button.closest(".file").id);
  history.replaceState(null, "", `?${asked}`);
  one("summary", button.closest(".file")).focus({ preventScroll: true }); // the button is about to go
  button.disabled = true;
  refresh({ anew: true });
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
    if (dialog && event.key === "Enter" && !event.repeat && !event.isComposing) {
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
  else if (button?.matches(".load")) load(button);
  else if (button?.matches("[data-closes]")) button.closest("dialog").close();
  else if (target.closest("details[open] > summary")) folded.add(target.closest("details").id);
  const link = target.closest("a.to-file, .paths a");
  if (link) one(link.hash)?.setAttribute("open", "");
});

// Another tab may have added to the draft.
document.addEventListener("visibilitychange", () => document.hidden || refresh({ anew: Boolean(draft) }));
restore();
watch();
