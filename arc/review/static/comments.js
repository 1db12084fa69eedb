// What the person has written and not yet sent. Arc keeps it, and moves each comment with what it is about.
import { all, ask, focusOn, make, notify, one, page } from "./dom.js";

export const TARGETS = "[data-path] [data-line], [data-on], .file > summary";
export let draft = null;
export let saving = null; // resolves to whether the latest draft was saved
const boxes = new Map(); // a line can be on the page twice, so a comment can have two

function save() {
  const body = JSON.stringify({ ...draft, comments: written() });
  const send = () => ask(`${location.pathname}/draft`, { method: "POST", body });
  // One request at a time, and only the latest of those that had to wait.
  const mine = (saving = saving
    .then(() => saving === mine && send())
    .catch((error) => notify("bad", `What you wrote is not saved. ${error.message}`)));
  list();
}

export const written = () => draft.comments.filter((comment) => comment.text.trim());

export function placeOf({ on, name, line, quote, outdated }) {
  const place = { file: name, line: `${name}:${line}`, "removed line": `${name}, removed line ${line}` }[on] ?? `${on} ${name}`;
  if (outdated) return `${place} (outdated; it read: ${quote})`;
  return on === "removed line" ? `${place} (${quote})` : place;
}

function subjectOf(target) {
  if (target.dataset.on) return { ...target.dataset, line: 0 };
  const { path: name, before, after } = target.closest("[data-path]").dataset;
  const line = Number(target.dataset.line ?? 0);
  if (!line) return { on: "file", name, line, version: "" };
  return line > 0 ? { on: "line", name, line, version: after } : { on: "removed line", name, line: -line, version: before };
}

function quoteOf(target) {
  const words = target.matches(".row") ? [target.lastChild] : [...target.childNodes].filter((node) => node.localName !== "button");
  const text = target.dataset.quote ?? words.map((node) => node.textContent).join("");
  return [...text.replace(/\s+/g, " ").trim()].slice(0, 160).join("");
}

const keyOf = ({ on, name, line, version }) => [on, name, line, version].join();

function boxFor(comment, finish) {
  const text = make("textarea", { value: comment.text, placeholder: "What should change here?" });
  boxes.set(text, comment);
  text.oninput = () => {
    comment.text = text.value;
    for (const [twin, its] of boxes) if (its === comment && twin !== text) twin.value = text.value;
    save();
  };
  text.onkeydown = (event) => {
    const finished = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
    if (!finished || event.isComposing) return;
    finish();
    if (!text.value.trim()) holderOf(text).remove();
  };
  return make("div", { className: "comment" }, make("label", {}, placeOf(comment), text));
}

const holderOf = (text) => text.closest(".comments") ?? text.closest(".comment");

function boxAt(target, comment) {
  const beside = target.matches("tr, .row, summary");
  const existing = beside ? target.nextElementSibling : target.lastElementChild;
  if (existing?.matches(".comment, .comments")) return one("textarea", existing);
  const box = boxFor(comment, () => focusOn(target));
  const holder = target.matches("tr") ? make("tr", { className: "comments" }, make("td", { colSpan: 4 }, box)) : box;
  beside ? target.after(holder) : target.append(holder);
  target.closest("details")?.setAttribute("open", "");
  return one("textarea", box);
}

export function commentOn(element) {
  const target = element?.closest(TARGETS);
  if (!target || !draft) return;
  const subject = subjectOf(target);
  let comment = draft.comments.find((known) => !known.outdated && keyOf(known) === keyOf(subject));
  if (!comment) draft.comments.push((comment = { ...subject, quote: quoteOf(target), text: "" }));
  focusOn(boxAt(target, comment));
}

export function restore() {
  draft = JSON.parse(page().dataset.draft || "null");
  saving = Promise.resolve(true);
  boxes.clear();
  if (!draft) return;
  const candidates = draft.comments.length ? all(TARGETS).reverse() : []; // of twins, the first takes the box
  const targets = new Map(candidates.map((target) => [keyOf(subjectOf(target)), target]));
  for (const comment of draft.comments) {
    const target = !comment.outdated && targets.get(keyOf(comment));
    if (target) {
      boxAt(target, comment);
      targets.delete(keyOf(comment));
    } else one("#unplaced").append(boxFor(comment, () => focusOn(one("#unplaced"))));
  }
  one("#unplaced").hidden = !one("#unplaced .comment");
  one("#reason").value = draft.reason;
  one("#reason").oninput = ({ target }) => {
    draft.reason = target.value;
    save();
  };
  list();
}

// Every comment is listed before it is sent.
function list() {
  const items = written().map((comment) => {
    const remove = make("button", { type: "button", className: "quiet", onclick: () => discard(comment) }, "Remove");
    return make("li", {}, make("span", {}, make("code", {}, placeOf(comment)), comment.text), remove);
  });
  one("#comments").replaceChildren(...items);
  one("#comment-count").textContent = items.length ? ` (${items.length})` : "";
  one("#unsent").hidden = !items.length;
}

function discard(comment) {
  comment.text = "";
  for (const [text, its] of boxes) if (its === comment) holderOf(text).remove();
  save();
  one("#reason").focus();
}
