// Clicks, keys and the decision.
import { answers, commentOn, draft, edits, placeOf, restore, save, unsaved, written } from "./comments.js";
import { all, notify, one, page, post } from "./dom.js";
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
  const choose = Object.fromEntries(answers().map(({ id, given }) => [id, given]));
  if (verb === "reject") comments.unshift(...answers().filter(({ text }) => text)); // only an approval records answers
  const then = one("[name=then]:checked")?.value || null;
  const details = { reason: draft.fields.reason, comments, choose, through, then, waiver: one("[name=waiver]")?.value };
  const say = (tone, textContent) => Object.assign(progress, { className: `progress ${tone}`, textContent });
  const slow = setTimeout(say, 1000, "", "Waiting. If your key needs a passphrase or a touch, see the terminal.");
  button.disabled = true;
  page().ariaBusy = true;
  say("", "");
  try {
    const blank = verb === "approve" && answers().find(({ text }) => !text);
    if (blank) throw new Error(`${blank.id} has no answer. Cancel, and pick an option or write your own.`);
    await save(); // or it would bring back the draft that the decision ends
    const response = await post(location.pathname, { verb, digest: page().dataset.digest, ...details });
    edits.saved = edits.made;
    const { data } = await response.json();
    await refresh({ decided: true });
    scrollTo(0, 0);
    const number = comments.length ? `, with ${comments.length} comment${comments.length > 1 ? "s" : ""}` : "";
    const said = verb === "approve" ? `Approved${through ? ` through ${through}` : ""}${number}.` : `Sent back${number}.`;
    notify("good", `${said} ${data.status === "done" ? "The task is done." : "If the agent does not go on by itself, tell it to."}`);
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
  if (dialog || event.altKey || event.target.matches("main textarea")) return;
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

// What is typed while a decision is under way would be neither sent nor kept.
document.addEventListener("beforeinput", (event) => page().ariaBusy && event.preventDefault());
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
// Another tab may have added to the draft.
document.addEventListener("visibilitychange", () => document.hidden || refresh({ anew: Boolean(draft) }));
restore();
watch();
