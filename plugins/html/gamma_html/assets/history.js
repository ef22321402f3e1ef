// Moves between addresses. Back, Forward and a reload return to the same rows, scroll and focus.

// How the reader left each entry of the browser's history, by the key in that entry's state.
const visits = new Map(JSON.parse(remembered(() => sessionStorage.getItem("gamma-visits")) ?? "[]"));
const VISITS_STORED = 100;
let entry = {};

const scrollOf = ({ name, scroll }) =>
  scroll ?? { save: () => $(name).scrollTop, restore: (top) => ($(name).scrollTop = top ?? 0) };

function saveVisit() {
  const visit = { rows: [...rowCounts], scroll: scrollOf(place.view).save(), focus: focusKey() };
  visits.delete(entry.key);
  visits.set(entry.key, visit);
  return visit;
}

function storeVisits() {
  saveVisit();
  const latest = JSON.stringify([...visits].slice(-VISITS_STORED));
  remembered(() => sessionStorage.setItem("gamma-visits", latest));
}

/** Once it is closed, it is `place.closed`, from which `j` and `k` go on. */
const opened = ({ mutant, finding, test }) => mutant ?? finding ?? test;

/** Shows `hash`, and records it with `method` of `history`. `key` names an entry seen before. */
function route(hash, method, key = Math.random().toString(36).slice(2)) {
  const [previous, left] = [place, place.view && saveVisit()];
  const visit = visits.get(key);
  const filterBefore = address("", filter);
  [place, filter] = parseAddress(hash);
  const stays = previous.view === place.view && previous.file === place.file;
  if (stays && address("", filter) === filterBefore && !opened(place)) place.closed = opened(previous);
  // A dead link stays as it was typed, so that the reader can correct it.
  entry = { key, hash: place.lost || !hash ? hash : address(place.path, filter) };
  try {
    history[method]({ key }, "", entry.hash || undefined);
  } catch {
    // Safari refuses rapid changes of the address, as from a held key. The view still changes.
  }
  $("notice").hidden = !place.lost;
  $("notice").textContent = place.lost ? visible(`This report has no ${place.lost}.`) : "";
  rowCounts = new Map(visit?.rows);
  applyFilter();
  showView(previous);
  scrollOf(place.view).restore(visit?.scroll);
  if (place.closed && !place.file && !visit) place.view.focus()?.focus();
  if (left || visit?.focus) keepFocus(visit?.focus, left?.focus, previous);
}

// Routes at once, so that a quick second key starts from where the first one led.
function go(hash, replace = false) {
  if (hash !== entry.hash) route(hash, replace ? "replaceState" : "pushState");
}

/** For a link, Back, Forward or a reload, where the browser has changed the address already. */
function followBrowser() {
  const key = history.state?.key;
  if (!key || key !== entry.key) route(location.hash, "replaceState", key);
}
