// Keeps the keyboard's focus in the page when the element that had it is redrawn or hidden.

const linkPath = (node) => node.getAttribute("href")?.slice(1).split("?")[0];

/** Describes an element so that its redrawn copy can be found. */
const describe = (node) =>
  node.id || `${node.tagName}.${node.classList[0]} ${linkPath(node) ?? node.textContent}`;

function focusKey() {
  const node = document.activeElement;
  return $(place.view.name).contains(node) ? describe(node) : null;
}

function findByKey(key) {
  const candidates = $(place.view.name).querySelectorAll("a, button, summary, [tabindex]");
  return [...candidates].find((node) => describe(node) === key && isDisplayed(node));
}

const isDisplayed = (node) => node.getClientRects().length > 0;

function focusView(previous) {
  (place.view.focus?.(previous) ?? $(place.view.name)).focus({ preventScroll: true });
}

/** `saved` had the focus when the reader last left this place, and `last` had it just now. */
function keepFocus(saved, last, previous) {
  const again = saved && findByKey(saved);
  if (again) return again.focus({ preventScroll: true });
  const { activeElement } = document;
  if (activeElement !== document.body && isDisplayed(activeElement)) return;
  const copy = last && findByKey(last);
  // A link keeps the focus only if it leads here: after `j`, the focus goes with the mutant.
  if (copy && (linkPath(copy) ?? place.path) === place.path) copy.focus({ preventScroll: true });
  else focusView(previous);
}
