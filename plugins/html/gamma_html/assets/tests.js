// What each test kills, and what it misses.

const RANKINGS = [
  {
    title: "Reach undetected mutants",
    note: "These run code whose change went undetected. Start here to add an input or an assertion.",
    keep: (test) => test.missed > 0,
    by: (test) => test.missed,
  },
  {
    title: "Credited with kills",
    note: "Only the first killer of a mutant is recorded, so a test may be able to kill more.",
    keep: (test) => test.kills > 0,
    by: (test) => test.kills,
  },
  {
    title: "Credited with none",
    note:
      "Only the first killer of a mutant is recorded, and another test may have got there " +
      "first. This is no reason to delete a test.",
    keep: (test) => !test.kills,
    by: (test) => test.missed,
  },
];
let ranking = RANKINGS[gaps.some((mutant) => mutant.reachers.length) ? 0 : 1];

function countForTests() {
  const count = (field, some, group) => {
    for (const test of tests) test[field] = 0;
    for (const [members, own] of groupBy(some, group)) {
      for (const test of members) test[field] += own.length;
    }
  };
  count("kills", mutants, (mutant) => mutant.killers);
  count("reached", mutants, (mutant) => mutant.reachers);
  count("missed", gaps, (mutant) => mutant.reachers);
}

function testRow(test) {
  const figure = (n, outcome) => el(`b.${n ? outcome : "zero"}`, null, grouped(n));
  return el(
    "a.row.test",
    { href: `#/tests/${test.index}` },
    el("span", null, el("code", null, test.name), el("small", null, test.suite)),
    figure(test.reached, ""),
    figure(test.kills, "killed"),
    figure(test.missed, "survived"),
  );
}

function testTable() {
  const named = tests.filter((test) =>
    filter.terms.every((term) => `${test.suite} ${test.name}`.toLowerCase().includes(term)),
  );
  const choice = (own) => {
    const onclick = () => {
      ranking = own;
      redraw();
      $("tests").querySelector("[aria-pressed=true]").focus();
    };
    const count = el("b", null, grouped(named.filter(own.keep).length));
    const button = el("button.choice", { onclick }, own.title, count);
    button.setAttribute("aria-pressed", own === ranking);
    return button;
  };
  const rows = named.filter(ranking.keep).sort((a, b) => ranking.by(b) - ranking.by(a));
  const titles = ["Test", "Mutants reached", "Killed first", "Left undetected"];
  return [
    el("div.choices", null, RANKINGS.map(choice)),
    el("p.muted", null, ranking.note),
    el(
      "div.panel.list",
      null,
      el("div.row.test.titles", null, titles.map((title) => el("span", null, title))),
      rows.length ? paged(rows, 100, testRow) : el("p.empty", null, "No such test."),
    ),
  ];
}

function testDetail(test) {
  const list = (title, some) =>
    el(
      "div.panel.list",
      null,
      el("h2", null, `${title}: ${grouped(some.length)}`),
      paged(some, 25, mutantRow),
    );
  const back = el("a", { href: "#/tests" }, "Tests");
  return [
    el("p.title", null, back, ` / ${test.suite} / `, el("b", null, test.name)),
    list("Reaches, undetected", gaps.filter((mutant) => mutant.reachers.includes(test))),
    list("Was the first to kill", mutants.filter((mutant) => mutant.killers.includes(test))),
  ];
}

function showTests(test) {
  if (!tests.length) {
    return $("tests").replaceChildren(el("p.panel.empty", null, "This report has no tests."));
  }
  if (tests[0].kills === undefined) countForTests();
  $("tests").replaceChildren(...(test ? testDetail(test) : testTable()));
}
