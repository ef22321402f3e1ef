// Mutants as a list.

function mutantRow(mutant) {
  return el(
    "a.row.mutant",
    { href: mutant.link },
    badge(mutant.outcome),
    el("span", null, change(mutant), el("small", null, mutant.reason || mutant.mutator)),
    el("span.place", null, mutant.place, el("small", null, mutant.item)),
  );
}

function showMutants() {
  const none = mutants.length ? "No mutant passes these filters." : "This report has no mutants.";
  const list = shown.length ? paged(shown, 100, mutantRow) : el("p.empty", null, none);
  $("mutants").replaceChildren(el("div.panel.list", null, list));
}
