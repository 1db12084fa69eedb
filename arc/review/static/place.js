// Where the reader is: moving on from there by key, and staying there when the page is replaced.
import { TARGETS } from "./comments.js";
import { all, focusOn, one } from "./dom.js";

export const PLACES = `.card, ${TARGETS}`;
export const LANDMARKS = "main section > :is(h1, h2), .file > summary";
const shown = (selector) => all(selector).filter((stop) => !stop.closest("details:not([open]) > .diff"));

function isAbove(stop) {
  // A batch of rows is asked first, as measuring a row out of sight would lay it out.
  const batch = stop.closest(".rows")?.getBoundingClientRect();
  if (batch && (batch.bottom < 0 || batch.top > innerHeight)) return batch.bottom < 0;
  // A file's header sticks to the top of the window, but belongs where the file begins.
  return (stop.matches("summary") ? stop.parentElement : stop).getBoundingClientRect().top < -2;
}

// From where the focus is; or, once that has been scrolled away, from what is in sight.
export function move(selector, forward, block) {
  const from = document.activeElement;
  const anchored = from.closest("main") && !isAbove(from) && from.getBoundingClientRect().top < innerHeight;
  const side = forward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isNext = anchored ? (stop) => from.compareDocumentPosition(stop) & side : (stop) => !isAbove(stop) === forward;
  const next = forward ? shown(selector).find(isNext) : shown(selector).findLast(isNext);
  if (!next) return;
  if (next.matches("summary") && block === "start") next.parentElement.scrollIntoView();
  focusOn(next, block);
}

const textOf = (element) => (element?.matches(".row") ? element.lastChild : element)?.textContent;

// Returns a function that finds the element again on a later page: by its text and its neighbours', then by its position.
function remember(element) {
  const id = element.closest("[id]").id;
  if (element.id) return () => document.getElementById(id);
  const peers = (within) => all(`${within} ${element.matches(".row") ? ".row" : element.localName}`);
  const home = `#${CSS.escape(id)}`;
  const old = peers(home);
  const at = old.indexOf(element);
  const texts = [0, -1, 1, -2, 2].map((offset) => [offset, textOf(old[at + offset])]);
  function likeliest(within) {
    const now = peers(within);
    const alike = (index) => texts.reduce((sum, [offset, text]) => sum + (textOf(now[index + offset]) === text) * (offset ? 1 : 3), 0);
    const scores = now.map((_, index) => alike(index) - Math.abs(index - at) / (now.length + old.length));
    const score = scores.reduce((a, b) => Math.max(a, b), -1);
    return { score, found: now[scores.indexOf(score)] };
  }
  return () => {
    const [there, anywhere] = [likeliest(home), likeliest("main")]; // the lines may have moved to another file
    return anywhere.score > Math.max(there.score + 2, 3) ? anywhere.found : there.found;
  };
}

// Arc is told of these, so that an update leaves none of them out.
export function filesInSight() {
  const isInSight = ({ top, bottom }) => bottom > 0 && top < innerHeight;
  return all(".file[open]:has(.row)").filter((file) => isInSight(file.getBoundingClientRect()));
}

export function keepingPlace(change) {
  const inSight = scrollY ? shown(`${PLACES}, main h2, .timeline li`).find((stop) => !isAbove(stop)) : null;
  const anchor = inSight && { find: remember(inSight), top: inSight.getBoundingClientRect().top };
  const findFocused = one("#page :focus") && remember(one("#page :focus"));
  const top = scrollY;
  change();
  const focused = findFocused?.();
  if (focused && focused.tabIndex < 0) focused.tabIndex = -1;
  focused?.focus({ preventScroll: true });
  const again = anchor?.find();
  if (!again) return scrollTo(0, top);
  again.closest(".diff")?.parentElement.setAttribute("open", "");
  again.scrollIntoView();
  scrollBy(0, again.getBoundingClientRect().top - anchor.top);
}
