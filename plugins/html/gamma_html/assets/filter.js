// The controls that choose which mutants are shown.

let shown = [];
let shownOutcomes = [];

const namesOf = (some) => some.map((outcome) => outcome.name).join(",");
const isFiltered = (chosen) => Object.values(chosen).some(Boolean);

function applyFilter() {
  const obeys = (key) => place.view.filters.includes(key);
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
    outcome.chip.lastChild.textContent = grouped(counts[outcome.index]);
  }
  // Assigning the same text again would move the caret.
  if ($("search").value !== (filter.q ?? "")) $("search").value = filter.q ?? "";
  $("family").value = encoded(filter.family ?? "");
  $("in-file").value = encoded(filter.file ?? "");
  $("filters").hidden = !filtersMutants(place.view);
  $("chips").hidden = !obeys("outcome");
  $("family").hidden = !obeys("family");
  $("in-file").hidden = !obeys("file");
  $("clear").hidden = !isFiltered(filter);
  $("menu").classList.toggle("active", isFiltered({ ...filter, rank: "" }));
  $("search").placeholder = place.view.name === "tests" ? "Search tests" : "Search code, paths, tests, ids";
  $("matches").textContent = `${grouped(shown.length)} of ${counted(mutants.length, "mutant")}`;
}

/** Stays at the same place, unless the new filter hides it. */
function setFilter(change, replace = false) {
  const next = { ...filter, ...change };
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
  const fill = (id, key, every, values) => {
    $(id).append(el("option", { value: "" }, every));
    for (const value of values) $(id).append(el("option", { value: encoded(value) }, value));
    $(id).onchange = () => setFilter({ [key]: decoded($(id).value) });
  };
  fill("family", "family", "Every family", families);
  fill("in-file", "file", "Every file", filePaths);
  $("clear").onclick = clearFilter;
}
