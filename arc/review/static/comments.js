// What the person has written and not yet sent. It outlives a reload, and any change to the page.
import { all, focusOn, make, one, page } from "./dom.js";

const key = () => page().dataset.draft;
export const draft = () => JSON.parse(sessionStorage.getItem(key())) ?? { reason: "", comments: {} };
export const forget = () => sessionStorage.removeItem(key());

export function edit(change) {
  const changed = draft();
  change(changed);
  sessionStorage.setItem(key(), JSON.stringify(changed));
  list();
}

function placeOf(target) {
  const { place, line } = target.dataset;
  const path = target.closest(".diff")?.dataset.path;
  return place ?? (line > 0 ? `${path}:${line}` : `${path}, removed line ${-line}`);
}

const boxesFor = (place) => all("textarea").filter((text) => text.dataset.for === place);

function boxAt(target) {
  const beside = target.matches("tr, .row");
  const existing = beside ? target.nextElementSibling : target.lastElementChild;
  if (existing?.matches(".comment, .comments")) return one("textarea", existing);

  const place = placeOf(target);
  const text = make("textarea", { value: draft().comments[place] ?? "", placeholder: "What should change here?" });
  const box = make("div", { className: "comment" }, make("label", {}, place, text));
  const holder = target.matches("tr") ? make("tr", { className: "comments" }, make("td", { colSpan: 4 }, box)) : box;
  text.dataset.for = place;
  text.oninput = () => {
    edit(({ comments }) => (text.value.trim() ? (comments[place] = text.value) : delete comments[place]));
    // A line of the plan can be on the page twice: rendered, and in its difference.
    for (const twin of boxesFor(place)) if (twin !== text) twin.value = text.value;
  };
  text.onkeydown = (event) => {
    const finished = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
    if (!finished || event.isComposing) return;
    focusOn(target);
    if (!text.value.trim()) holder.remove();
  };
  beside ? target.after(holder) : target.append(holder);
  return text;
}

export function commentOn(element) {
  const target = element?.closest(".deciding [data-place], .deciding .row");
  if (target) focusOn(boxAt(target));
}

export function restore() {
  if (!page().matches(".deciding")) return;
  const { reason, comments } = draft();
  const unplaced = new Set(Object.keys(comments));
  for (const target of unplaced.size ? all("[data-place], .row") : []) {
    if (unplaced.delete(placeOf(target))) boxAt(target);
  }
  one("#reason").value = reason;
  one("#reason").oninput = ({ target }) => edit((changed) => (changed.reason = target.value));
  list();
}

// Every comment is listed before it is sent, also one whose line has gone.
function list() {
  const comments = Object.entries(draft().comments);
  const items = comments.map(([place, text]) => {
    const remove = make("button", { type: "button", className: "quiet", onclick: () => discard(place) }, "Remove");
    return make("li", {}, make("span", {}, make("code", {}, place), text), remove);
  });
  one("#comments").replaceChildren(...items);
  one("#comment-count").textContent = comments.length ? ` (${comments.length})` : "";
  one("#unsent").hidden = !comments.length;
}

function discard(place) {
  edit(({ comments }) => delete comments[place]);
  for (const text of boxesFor(place)) (text.closest(".comments") ?? text.closest(".comment")).remove();
  one("#reason").focus();
}
