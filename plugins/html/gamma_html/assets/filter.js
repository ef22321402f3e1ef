// Which mutants are shown, and the controls that choose them.

const present = outcomes.filter((outcome) => data.total.counts[outcome.index]);
// Start with the undetected mutants, if there are any.
const usual = present.filter((outcome) => outcome.undetected || !gaps.length);
const filter = { outcomes: new Set(usual), family: "", terms: [] };
let shown = [];

const searchTerms = () => $("search").value.toLowerCase().split(/\s+/).filter(Boolean);

function haystack(mutant) {
  const { id, place, item, mutator, original, replacement, reason, killers } = mutant;
  const names = killers.map((test) => test.name);
  return [id, place, item, mutator, original, replacement, reason, ...names]
    .join("\n")
    .toLowerCase();
}

function matches(mutant) {
  if (filter.family && mutant.family !== filter.family) return false;
  return filter.terms.every((term) => (mutant.haystack ??= haystack(mutant)).includes(term));
}

function applyFilter() {
  filter.terms = searchTerms();
  const matching = mutants.filter(matches);
  shown = matching.filter((mutant) => filter.outcomes.has(mutant.outcome));
  for (const mutant of mutants) mutant.shown = false;
  for (const mutant of shown) mutant.shown = true;
  const counts = tally(matching);
  for (const outcome of present) {
    outcome.chip.setAttribute("aria-pressed", filter.outcomes.has(outcome));
    outcome.chip.lastChild.textContent = grouped(counts[outcome.index]);
  }
  $("family").value = filter.family;
  $("matches").textContent = `${grouped(shown.length)} of ${counted(mutants.length, "mutant")}`;
}

function setFilter(change) {
  Object.assign(filter, change);
  applyFilter();
  redraw();
}

/** Lists just these mutants, whatever was chosen before. */
function listOnly(chosen, family = "") {
  $("search").value = "";
  setFilter({ outcomes: new Set(chosen), family });
  go("#/mutants");
}

function drawFilters() {
  for (const outcome of present) {
    const onclick = () => {
      if (!filter.outcomes.delete(outcome)) filter.outcomes.add(outcome);
      setFilter({});
    };
    outcome.chip = el(`button.chip.${outcome.name}`, { onclick }, outcome.name, el("b"));
    $("chips").append(outcome.chip);
  }
  const onclick = () => setFilter({ outcomes: new Set(present) });
  $("chips").append(el("button.all", { onclick }, "all"));
  const families = [...new Set(mutants.map((mutant) => mutant.family))].sort();
  $("family").append(
    el("option", { value: "" }, "Every family"),
    ...families.map((value) => el("option", { value }, value)),
  );
  $("family").onchange = () => setFilter({ family: $("family").value });
}
