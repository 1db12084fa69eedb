export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const page = () => one("#page");

// Strings among the children become text, never markup.
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function notify(tone, ...children) {
  one("#notice").className = tone;
  one("#notice").replaceChildren(...children);
}

export function focusOn(element, block = "nearest") {
  if (!element.matches("a, button, summary, textarea")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  const header = element.closest(".diff")?.parentElement.firstElementChild; // it sticks, and may have several lines
  if (header) element.style.scrollMarginTop = `${header.offsetHeight}px`;
  element.scrollIntoView({ block });
}

export const STOPPED = "The page cannot reach Arc, and keeps trying. If `arc review` has ended, run it again and open its new address.";

// The response; or an error with the engine's own words.
export async function ask(url, options) {
  const response = await fetch(url, options).catch(() => null);
  if (response?.ok) return response;
  if (!response || response.status === 500) throw new Error(response ? "Arc failed. Its terminal says why." : STOPPED);
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ? `${error.message} ${error.hint}` : STOPPED);
}

// Half an emoji can be pasted, and is no text that Arc could store.
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
export const post = (url, data) => ask(url, { method: "POST", body: JSON.stringify(data, wellFormed) });
