// The address, the keys and the theme.

const VIEWS = ["overview", "source", "mutants", "tests"];
const place = { view: "overview", file: null, mutant: null, test: null };

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** `#ID` is a mutant, and `#/VIEW/REST` anything else. Returns what it could not find. */
function locate(hash) {
  Object.assign(place, { view: "overview", mutant: null, test: null });
  const [, view, rest] = hash.match(/^#\/(\w+)\/?(.*)/) ?? [];
  if (VIEWS.includes(view)) {
    place.view = view;
    if (view === "tests" && /^\d+$/.test(rest)) place.test = tests[rest];
    if (view !== "source" || !rest) return "";
    const path = decoded(rest);
    place.file = files.find((file) => wellFormed(file.path) === path);
    return place.file ? "" : `file ${path}`;
  }
  const id = decoded(hash.slice(1));
  if (!id) return "";
  const mutant = mutants.find((other) => other.id === id);
  if (mutant) Object.assign(place, { view: "source", file: mutant.file, mutant });
  return mutant ? "" : `mutant ${id}`;
}

let routed = null;

function route() {
  if (routed === location.hash) return;
  routed = location.hash;
  const lost = locate(routed);
  $("notice").hidden = !lost;
  $("notice").textContent = visible(`This report has no ${lost}.`);
  redraw();
  if (place.view === "tests") $("tests").scrollTop = 0;
}

function redraw() {
  for (const view of VIEWS) {
    $(view).hidden = view !== place.view;
    $(`tab-${view}`).setAttribute("aria-current", view === place.view && "page");
  }
  $("filters").hidden = place.view !== "source" && place.view !== "mutants";
  if (place.view === "source") showSource((place.file ??= shown[0]?.file ?? files[0]), place.mutant);
  if (place.view === "mutants") showMutants();
  if (place.view === "tests") showTests(place.test);
}

// Routes at once, so that a quick second key starts from where the first one led.
function go(hash) {
  location.hash = hash;
  route();
}

function stepMutant(step) {
  const own = place.view === "source" ? (place.file?.mutants ?? []) : [];
  const edge = step > 0 ? own[0]?.index - 1 : own.at(-1)?.index + 1;
  const from = place.mutant?.index ?? edge;
  const next =
    step > 0
      ? (shown.find((mutant) => mutant.index > from) ?? shown[0])
      : (shown.findLast((mutant) => mutant.index < from) ?? shown.at(-1));
  if (next) go(next.link);
}

function stepFile(step) {
  const from = place.file ? files.indexOf(place.file) : Math.min(0, -step);
  if (files.length) go(files.at((from + step) % files.length).link);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  remembered((storage) => storage.setItem("gamma-theme", dataset.theme));
}

// A browser may deny storage to a local file.
function remembered(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function search() {
  if (place.view === "overview") go("#/mutants");
  if (place.test) go("#/tests");
  setFilter({});
}

const KEYS = new Map([
  ["j", () => stepMutant(1)],
  ["k", () => stepMutant(-1)],
  ["]", () => stepFile(1)],
  ["[", () => stepFile(-1)],
  ["/", () => $("search").select()],
  ["t", switchTheme],
  ["Escape", () => place.mutant && go(place.file.link)],
  ...VIEWS.map((view, at) => [String(at + 1), () => go(`#/${view}`)]),
]);

function press(event) {
  if (event.target === $("search")) {
    if (event.key === "Escape") {
      $("search").value = "";
      setFilter({});
    }
    if (event.key === "Escape" || event.key === "Enter") $("search").blur();
    if (event.key === "Enter" && place.view !== "tests") stepMutant(1);
    return;
  }
  // Control with Alt is AltGr, which many layouts need for brackets.
  const chord = event.metaKey || event.ctrlKey !== event.altKey;
  if (chord || event.target === $("family") || !KEYS.has(event.key)) return;
  event.preventDefault();
  KEYS.get(event.key)();
}

const theme = remembered((storage) => storage.getItem("gamma-theme"));
if (theme) document.documentElement.dataset.theme = theme;
$("theme").onclick = switchTheme;
$("search").oninput = search;
addEventListener("keydown", press);
addEventListener("hashchange", route);
drawFilters();
applyFilter();
drawOverview();
route();
