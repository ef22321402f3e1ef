// The keys, the search box and the theme. Starts the page.

function stepMutant(step) {
  const own = place.file?.mutants ?? [];
  const edge = step > 0 ? own[0]?.index - 1 : own.at(-1)?.index + 1;
  const from = (place.file && (place.mutant ?? place.closed))?.index ?? edge;
  const next =
    step > 0
      ? (shown.find((mutant) => mutant.index > from) ?? shown[0])
      : (shown.findLast((mutant) => mutant.index < from) ?? shown.at(-1));
  if (next) go(next.link);
}

const stepInView = (step) => (place.view.step ?? stepMutant)(step);

function closeOpen() {
  if (place.mutant) go(place.file.link);
  else if (opened(place)) go(address(`/${place.view.name}`, filter));
}

function stepFile(step) {
  const current = place.file ?? sourceView?.file;
  const from = current ? files.indexOf(current) : Math.min(0, -step);
  if (files.length) go(files.at((from + step) % files.length).link);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  remembered(() => localStorage.setItem("gamma-theme", dataset.theme));
}

/** On a small screen, the search box and the filters show only while this menu is open. */
function setMenu(open) {
  $("menu").setAttribute("aria-expanded", open);
}

// The history entry of the search being typed, so that Back undoes a search and not one letter.
let typing = null;

function search() {
  const q = $("search").value;
  if (place.view.filters.includes("q")) setFilter({ q }, typing === entry.key);
  else go(address("/mutants", { q }));
  typing = entry.key;
}

function startSearch() {
  setMenu(true);
  $("search").select();
}

function endSearch(key) {
  if (key === "Escape" && filter.q) setFilter({ q: "" });
  if (key === "Enter" && place.view.name !== "tests") stepInView(1);
  setMenu(false);
  focusView(place);
}

const KEYS = new Map([
  ["j", () => stepInView(1)],
  ["k", () => stepInView(-1)],
  ["]", () => stepFile(1)],
  ["[", () => stepFile(-1)],
  ["/", startSearch],
  ["t", switchTheme],
  ["Escape", closeOpen],
  ...VIEWS.map((view, at) => [String(at + 1), () => go(viewLink(view))]),
]);

const SCROLLING_KEYS = ["PageDown", "PageUp", "ArrowDown", "ArrowUp", "Home", "End", " "];

function press(event) {
  if (event.target === $("search")) {
    if (event.isComposing || (event.key !== "Escape" && event.key !== "Enter")) return;
    // Enter would otherwise also follow the link that takes the focus.
    event.preventDefault();
    return endSearch(event.key);
  }
  // The browser scrolls what has the focus, and the frame around the view cannot scroll.
  const usesKey = event.target.matches(event.key === " " ? "select, button" : "select");
  const isInFrame = !event.target.closest("main") && !usesKey;
  if (isInFrame && SCROLLING_KEYS.includes(event.key)) focusView(place);
  // Control with Alt is AltGr, which many layouts need for brackets.
  const chord = event.metaKey || event.ctrlKey !== event.altKey;
  if (chord || !KEYS.has(event.key)) return;
  event.preventDefault();
  KEYS.get(event.key)();
}

const theme = remembered(() => localStorage.getItem("gamma-theme"));
if (theme) document.documentElement.dataset.theme = theme;
$("theme").onclick = switchTheme;
$("menu").onclick = () => setMenu($("menu").getAttribute("aria-expanded") !== "true");
$("files").onclick = () => setTreeOpen($("files").getAttribute("aria-expanded") !== "true");
$("search").oninput = search;
$("search").onblur = () => (typing = null);
history.scrollRestoration = "manual";
addEventListener("keydown", press);
addEventListener("popstate", followBrowser);
addEventListener("pagehide", storeVisits);
drawTabs();
drawFilters();
drawCounts();
followBrowser();
