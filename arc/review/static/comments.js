// What the person has written and not yet sent. Arc keeps it, and moves each comment with what it is about.
import { all, focusOn, make, one, page, post } from "./dom.js";

export const TARGETS = "[data-path] [data-line], [data-on], .file > summary";
export let draft = null;
export const edits = { made: 0, saved: 0 };
export const unsaved = () => edits.saved < edits.made;
let saving = null;
const boxes = new Map(); // a line can be on the page twice, so a comment can have two

// One request at a time, until Arc has the latest. After a failure, each update of the page tries again.
export const save = () => (saving ??= send().finally(() => (saving = null)));

async function send() {
  try {
    while (unsaved()) {
      const { made } = edits;
      await post(`${location.pathname}/draft`, { ...draft, comments: written() });
      edits.saved = made;
    }
    one("#unsaved").textContent = "";
  } catch (error) {
    one("#unsaved").textContent = `What you wrote is not saved yet, so keep this page open. ${error.message}`;
  }
}

function edited() {
  edits.made++;
  save();
  list();
}

export const written = () => draft.comments.filter((comment) => comment.text.trim());

// The choices at which the person has left the advice. `given` is what Arc reads: an option's number, or their words.
export const answers = () =>
  all(".choice :checked:not([value='1'])").map((radio) => {
    const { id } = radio.closest(".choice").dataset;
    const own = radio.value === "own";
    const text = radio.nextElementSibling[own ? "value" : "textContent"].trim();
    return { id, place: `choice ${id}`, text, given: own ? text.replace(/^\p{Nd}+$/u, '"$&"') : radio.value };
  });

export function placeOf({ on, name, line, quote, outdated }) {
  const place = { file: name, line: `${name}:${line}`, "removed line": `${name}, removed line ${line}` }[on] ?? `${on} ${name}`;
  if (outdated) return `${place} (outdated; ${on === "file" ? "the file is gone" : `it read: ${quote}`})`;
  return on === "removed line" ? `${place} (${quote})` : place;
}

function subjectOf(target) {
  if (target.dataset.on) return { ...target.dataset, line: 0 };
  const { path: name, before, after } = target.closest("[data-path]").dataset;
  const line = Number(target.dataset.line ?? 0);
  if (!line) return { on: "file", name, line, version: after };
  return line > 0 ? { on: "line", name, line, version: after } : { on: "removed line", name, line: -line, version: before };
}

function quoteOf(target) {
  const words = target.matches(".row") ? [target.lastChild] : [...target.childNodes].filter((node) => node.localName !== "button");
  const text = target.dataset.quote ?? words.map((node) => node.textContent).join("");
  return [...text.replace(/\s+/g, " ").trim()].slice(0, 160).join("");
}

const keyOf = ({ on, name, line, version }) => [on, name, line, on === "file" || version].join();

function boxFor(comment, finish) {
  const text = make("textarea", { value: comment.text, placeholder: "What should change here?" });
  boxes.set(text, comment);
  text.oninput = () => {
    comment.text = text.value;
    for (const [twin, its] of boxes) if (its === comment && twin !== text) twin.value = text.value;
    edited();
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
  if (!target || !page().matches(".deciding")) return;
  const subject = subjectOf(target);
  let comment = draft.comments.find((known) => !known.outdated && keyOf(known) === keyOf(subject));
  if (!comment) draft.comments.push((comment = { ...subject, quote: quoteOf(target), text: "" }));
  focusOn(boxAt(target, comment));
}

export function restore() {
  if (!unsaved()) draft = JSON.parse(page().dataset.draft ?? "null");
  boxes.clear();
  if (!draft || !one("#unplaced")) return;
  const candidates = draft.comments.length ? all(TARGETS).reverse() : []; // of twins, the first takes the box
  const targets = new Map(candidates.map((target) => [keyOf(subjectOf(target)), target]));
  for (const comment of draft.comments) {
    const target = !comment.outdated && targets.get(keyOf(comment));
    if (target) {
      boxAt(target, comment);
      targets.delete(keyOf(comment));
    } else {
      comment.outdated ||= unsaved(); // Arc could not move it
      one("#unplaced").append(boxFor(comment, () => focusOn(one("#unplaced"))));
    }
  }
  one("#unplaced").hidden = !one("#unplaced .comment");
  for (const input of all("[data-kept]")) {
    input.oninput = () => {
      draft.fields[input.name] = input.value;
      const own = input.matches(".own textarea") && input.previousElementSibling;
      if (own) draft.fields[own.name] = input.value ? own.value : "1";
      fill();
      edited();
    };
  }
  fill();
  list();
}

function fill() {
  for (const input of all("[data-kept]")) {
    const value = draft.fields[input.name];
    if (value === undefined) continue;
    if (input.type === "radio") input.checked = input.value === value;
    else if (input.value !== value) input.value = value;
  }
}

// Every answer and comment is listed before it is sent.
function list() {
  const entry = ({ place, text }, ...more) => make("li", {}, make("span", {}, make("code", {}, place), text), ...more);
  const item = (comment) => {
    const remove = make("button", { type: "button", className: "quiet", onclick: () => discard(comment) }, "Remove");
    return entry({ place: placeOf(comment), text: comment.text }, remove);
  };
  for (const holder of all(".written")) holder.replaceChildren(...answers().map((answer) => entry(answer)), ...written().map(item));
  for (const count of all(".comment-count")) count.textContent = written().length ? ` (${written().length})` : "";
}

function discard(comment) {
  comment.text = "";
  for (const [text, its] of boxes) if (its === comment) holderOf(text).remove();
  edited();
  one("dialog[open] [name=reason]").focus();
}
