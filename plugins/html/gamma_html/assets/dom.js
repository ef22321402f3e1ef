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

/** The first `size` items, then a button that says how many are left and adds the next. */
function paged(items, size, draw) {
  const list = el("div.paged");
  const more = el("button.more", { onclick: extend });
  let shown = 0;
  function extend() {
    more.before(...items.slice(shown, shown + size).map((item, at) => draw(item, shown + at)));
    shown += size;
    more.textContent = `Showing ${grouped(shown)} of ${grouped(items.length)}. Show more`;
    if (shown >= items.length) more.remove();
  }
  list.append(more);
  extend();
  return list;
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
