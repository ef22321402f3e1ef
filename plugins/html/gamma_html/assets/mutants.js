// Mutants as a list.

function mutantRow(mutant) {
  const why = mutant.reason ? prose(mutant.reason) : mutant.mutator;
  return el(
    "a.row.mutant",
    { href: mutant.link },
    badge(mutant.outcome),
    el("span", null, change(mutant), el("small", null, why)),
    el("span.place", null, mutant.place, el("small", null, mutant.item)),
  );
}

function noMutants() {
  if (!mutants.length) return el("p.empty", null, "This report has no mutants.");
  const clear = el("button.all", { onclick: clearFilter }, "Clear them");
  return el("p.empty", null, "No mutant passes these filters.", clear);
}

function showMutants() {
  const rows = functionFirst(shown, filter.q);
  const list = rows.length ? paged(rows, 100, mutantRow, "mutants") : noMutants();
  const meaning = shownOutcomes.length === 1 && el("p.meaning", null, shownOutcomes[0].meaning);
  $("mutants").replaceChildren(el("div.panel.list", null, meaning, list));
}
