// The controls that choose which mutants are shown.

let shown = [];
let shownOutcomes = [];

const namesOf = (some) => some.map((outcome) => outcome.name).join(",");
const isFiltered = (chosen) => Object.values(chosen).some(Boolean);

function applyFilter() {
  const inFindings = place.view.name === "findings";
  // A view that does not filter mutants leaves `j` and `k` the usual ones.
  const { outcomes: chosen, matches } = selection(filtersMutants(place.view) ? filter : {});
  const matching = mutants.filter(matches);
  shownOutcomes = chosen;
  shown = matching.filter((mutant) => chosen.includes(mutant.outcome));
  for (const mutant of mutants) mutant.shown = false;
  for (const mutant of shown) mutant.shown = true;
  const counts = tally(matching);
  for (const outcome of present) {
    outcome.chip.setAttribute("aria-pressed", chosen.includes(outcome));
    outcome.chip.hidden = inFindings && !outcome.undetected;
    outcome.chip.lastChild.textContent = grouped(counts[outcome.index]);
  }
  // Assigning the same text again would move the caret.
  if ($("search").value !== (filter.q ?? "")) $("search").value = filter.q ?? "";
  $("family").value = encoded(filter.family ?? "");
  $("in-file").value = encoded(filter.file ?? "");
  listFunctions();
  $("in-function").value = encoded(filter.fn ?? "");
  $("filters").hidden = !filtersMutants(place.view);
  for (const button of $("chips").querySelectorAll(".all")) button.hidden = inFindings;
  $("clear").hidden = !isFiltered(filter);
  $("menu").classList.toggle("active", isFiltered({ ...filter, rank: "", sort: "" }));
  $("search").placeholder = place.view.name === "tests" ? "Search tests" : "Search code, paths, tests, ids";
  $("matches").textContent = `${grouped(shown.length)} of ${counted(mutants.length, "mutant")}`;
}

function fillMenu(id, key, every, values) {
  $(id).replaceChildren(el("option", { value: "" }, every));
  for (const value of values) $(id).append(el("option", { value: encoded(value) }, value));
  $(id).onchange = () => setFilter({ [key]: decoded($(id).value) });
}

let functionsListedFor = null;

/** Only those of the chosen file or folder. */
function listFunctions() {
  if (functionsListedFor === filter.file) return;
  functionsListedFor = filter.file;
  const own = mutants.filter((mutant) => isUnder(mutant.file, filter.file));
  const names = new Set([...own.map((mutant) => mutant.function), filter.fn]);
  fillMenu("in-function", "fn", "Every function", [...names].filter(Boolean).sort());
}

/** Stays at the same place, unless the new filter hides it. */
function setFilter(change, replace = false) {
  const next = { ...filter, ...change };
  if (change.file && !mutants.some((m) => isIn(m, { file: next.file, fn: next.fn }))) next.fn = "";
  const { view, file, mutant, test, finding } = place;
  let { path } = place;
  if (mutant && isFiltered(next) && !selection(next).shows(mutant)) path = file.route;
  if (test || finding || (file && change.file && !isUnder(file, change.file))) path = `/${view.name}`;
  go(address(path, next), replace);
}

function clearFilter() {
  go(address(place.path));
}

/** Shows the outcome alone, or undoes that. With Shift, Control or Command, adds or removes it. */
function chooseOutcome(outcome, { shiftKey, ctrlKey, metaKey }) {
  if (!(shiftKey || ctrlKey || metaKey)) {
    return setFilter({ outcome: filter.outcome === outcome.name ? "" : outcome.name });
  }
  const toggled = present.filter((own) => shownOutcomes.includes(own) !== (own === outcome));
  setFilter({ outcome: namesOf(toggled) });
}

function drawFilters() {
  for (const outcome of present) {
    const title = `${outcome.meaning} Click to show these alone, or Shift-click to add or remove them.`;
    const onclick = (event) => chooseOutcome(outcome, event);
    outcome.chip = el(`button.chip.${outcome.name}`, { onclick, title }, outcome.name, el("b"));
    $("chips").append(outcome.chip);
  }
  const several = (id, outcome) => el("button.all", { id, onclick: () => setFilter({ outcome }) }, id);
  if (gaps.length) $("chips").append(several("undetected", namesOf(usual)));
  $("chips").append(several("all", "all"));
  fillMenu("family", "family", "Every family", families);
  fillMenu("in-file", "file", "Every file", filePaths);
  $("clear").onclick = clearFilter;
}
