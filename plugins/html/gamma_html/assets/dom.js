// Builds elements. Text only ever enters the page through here, and never as markup.

const $ = (id) => document.getElementById(id);
const grouped = new Intl.NumberFormat("en").format;
const counted = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;

// Controls, and the marks that hide or reorder text on screen.
const UNSAFE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g;
const visible = (text) =>
  text.replace(UNSAFE, (mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`);

/** `name` is a tag and its classes, as in "a.row.killed". */
function el(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  if (node.title) node.title = visible(node.title);
  node.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(2)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

const oneLine = (code) => code.replace(/\s+/g, " ");
const beginning = (text, width) => (text.length > width ? `${text.slice(0, width)}…` : text);
const ending = (text, width) => (text.length > width ? `…${text.slice(-width)}` : text);

/** A sentence in which backticks enclose code. */
const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? el("code.quoted", null, part) : part));

// A browser may deny storage to a local file.
function remembered(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

// How many rows each list of the current place shows, and 1 or 0 for each fold, by its name.
let rowCounts = new Map();

/**
 * The first `size` items, or as many pages as it takes to show `needed`, then a button that adds
 * the next. `name` is unique within a place.
 */
function paged(items, size, draw, name, needed = null) {
  const pages = Math.ceil((items.indexOf(needed) + 1) / size);
  if (pages > 1 && !rowCounts.has(name)) rowCounts.set(name, pages * size);
  const list = el("div.paged");
  const more = el("button.more", { onclick });
  let shown = 0;
  function extend(end) {
    for (; shown < Math.min(end, items.length); shown++) more.before(draw(items[shown], shown));
    more.textContent = `Showing ${grouped(shown)} of ${grouped(items.length)}. Show more`;
    if (shown >= items.length) more.remove();
  }
  function onclick() {
    const first = shown;
    extend(shown + size);
    rowCounts.set(name, shown);
    // The button has moved off the screen or is gone, so the first new row takes the focus.
    const row = list.children[first];
    const target = row.matches("a") ? row : row.querySelector(".name");
    (target ?? Object.assign(row, { tabIndex: -1 })).focus({ preventScroll: true });
  }
  list.append(more);
  extend(rowCounts.get(name) ?? size);
  return list;
}

/** Calls `draw` only once it is open. `name` is unique within a place. */
function folded(kind, name, title, draw, open = false) {
  const id = `fold-${name}`;
  // A toggle can arrive after the reader has moved to another place.
  const counts = rowCounts;
  const fold = el(`details.${kind}`, null, el("summary", { id }, title));
  fold.open = Boolean(counts.get(id) ?? open);
  fold.ontoggle = () => {
    counts.set(id, Number(fold.open));
    if (fold.open && fold.children.length === 1) fold.append(draw());
  };
  if (fold.open) fold.append(draw());
  return fold;
}

/** A bar with a part for each outcome; `counts` is in the order of `outcomes`. */
function bar(counts) {
  const part = (n, at) =>
    n > 0 &&
    styled(el(`i.${outcomes[at].name}`, { title: `${grouped(n)} ${outcomes[at].name}` }), {
      flexGrow: n,
    });
  return el("span.bar", null, counts.map(part));
}
