// What each test kills, misses and hangs on, and how long it takes.

const timed = tests.some((test) => test.baseline !== null);
// A merged report keeps only the time of one run.
const timedOnMutants = tests.some((test) => test.sweep > 0);
const anyStuck = mutants.some((mutant) => mutant.stuck.length);
// A test that reaches a mutant on which another hangs may never have run, so it missed nothing.
const missed = gaps.filter((mutant) => !mutant.outcome.overLimit);

const RANKINGS = [
  {
    name: "missed",
    title: "Reach undetected mutants",
    note: "These run code whose change went undetected. Start here to add an input or an assertion.",
    keep: (test) => test.missed > 0,
    by: (test) => test.missed,
  },
  {
    name: "kills",
    title: "Credited with kills",
    note: "Only the first killer of a mutant is recorded, so a test may be able to kill more.",
    keep: (test) => test.kills > 0,
    by: (test) => test.kills,
  },
  {
    name: "none",
    title: "Credited with none",
    note:
      "Only the first killer of a mutant is recorded, and another test may have got there " +
      "first. This is no reason to delete a test.",
    keep: (test) => !test.kills,
    by: (test) => test.missed,
  },
  anyStuck && {
    name: "hangs",
    title: "Hang",
    note: "On some mutants these do not end, or run out of memory. That is not counted as a kill.",
    keep: (test) => test.hangs > 0,
    by: (test) => test.hangs,
  },
  timed && {
    name: "time",
    title: "Slowest",
    note: "By the time of one run with no mutant.",
    keep: (test) => test.baseline !== null,
    by: (test) => test.baseline,
  },
  timedOnMutants && {
    name: "sweep",
    title: "Most time on mutants",
    note: "By the time of all their runs on mutants, without the runs that did not end.",
    keep: (test) => test.sweep > 0,
    by: (test) => test.sweep,
  },
].filter(Boolean);
const usualRanking = RANKINGS[missed.some((mutant) => mutant.reachers.length) ? 0 : 1];

function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds >= 0.9995) return `${seconds.toFixed(1)} s`;
  return seconds > 0 && seconds < 0.0005 ? "<1 ms" : `${Math.round(seconds * 1000)} ms`;
}

const figure = (n, outcome) => el(`b.${n ? outcome : "zero"}`, null, grouped(n));
const timeCell = (seconds) => el("span.time", null, duration(seconds));
// A column's `name` is the field of a test that it shows.
const COLUMNS = [
  { name: "reached", title: "Mutants reached", cell: (n) => figure(n, "") },
  { name: "kills", title: "Killed first", cell: (n) => figure(n, "killed") },
  { name: "missed", title: "Missed", cell: (n) => figure(n, "survived") },
  anyStuck && { name: "hangs", title: "Hangs on", cell: (n) => figure(n, "timeout") },
  timed && { name: "baseline", title: "One run", cell: timeCell },
  timedOnMutants && { name: "sweep", title: "On mutants", cell: timeCell },
].filter(Boolean);
const SORTABLE = [{ name: "name", title: "Test" }, ...COLUMNS];

/** `sort` is a column's name, after `-` if the largest comes first. */
function sortedTests(some, sort) {
  const [name, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  const compare = name === "name" ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  return [...some].sort((a, b) => sign * compare(a[name], b[name]));
}

function columnTitle({ name, title }) {
  const [first, second] = name === "name" ? [name, `-${name}`] : [`-${name}`, name];
  const onclick = () => setFilter({ sort: filter.sort === first ? second : first });
  const order = { [name]: "ascending", [`-${name}`]: "descending" }[filter.sort];
  return el(`button.${order ?? ""}`, { id: `sort-${name}`, onclick, title: "Sort by this" }, title);
}

function countForTests() {
  const count = (field, some, group) => {
    for (const test of tests) test[field] = 0;
    for (const [members, own] of groupBy(some, group)) {
      for (const test of members) test[field] += own.length;
    }
  };
  count("kills", mutants, (mutant) => mutant.killers);
  count("reached", mutants, (mutant) => mutant.reachers);
  count("missed", missed, (mutant) => mutant.reachers);
  count("hangs", gaps, (mutant) => mutant.stuck);
}

function testRow(test) {
  return el(
    "a.row.test",
    { id: `test-${test.index}`, href: address(`/tests/${test.index}`, filter) },
    el("span", null, el("code", null, test.name), el("small", null, test.suite)),
    COLUMNS.map(({ name, cell }) => cell(test[name])),
  );
}

function testTable() {
  const terms = searchTerms(filter.q);
  const named = tests.filter((test) =>
    terms.every((term) => `${test.suite} ${test.name}`.toLowerCase().includes(term)),
  );
  // A search looks through every test, unless the reader chose a ranking.
  const ranking = RANKINGS.find(({ name }) => name === filter.rank) ?? (!terms.length && usualRanking);
  const choice = (own) => {
    const onclick = () => setFilter({ rank: own.name, sort: "" });
    const count = el("b", null, grouped(named.filter(own.keep).length));
    const button = el("button.choice", { id: `rank-${own.name}`, onclick }, own.title, count);
    button.setAttribute("aria-pressed", own === ranking);
    return button;
  };
  const ranked = ranking ? named.filter(ranking.keep).sort((a, b) => ranking.by(b) - ranking.by(a)) : named;
  const rows = filter.sort ? sortedTests(ranked, filter.sort) : ranked;
  const none = named.length ? "No test is in this ranking." : "No such test.";
  return [
    el("div.choices", null, RANKINGS.map(choice)),
    el("p.muted", null, ranking ? ranking.note : "Every test whose name matches the search."),
    el(
      "div.panel.list",
      null,
      el("div.row.test.titles", null, SORTABLE.map(columnTitle)),
      rows.length ? paged(rows, 100, testRow, "tests", place.closed) : el("p.empty", null, none),
    ),
  ];
}

function testDetail(test) {
  const list = (title, some) =>
    el(
      "div.panel.list",
      null,
      el("h2", null, `${title}: ${grouped(some.length)}`),
      paged(some, 25, mutantRow, title),
    );
  const ifAny = (title, some) => some.length > 0 && list(title, some);
  const reaches = (mutant) => mutant.reachers.includes(test);
  const stuck = (name) => gaps.filter((m) => m.outcome.name === name && m.stuck.includes(test));
  const others = gaps.filter((m) => m.outcome.overLimit && reaches(m) && !m.stuck.includes(test));
  const back = el("a", { href: address("/tests", filter) }, "Tests");
  const times = [
    `One run takes ${duration(test.baseline)}.`,
    test.sweep > 0 && ` Its runs on mutants took ${duration(test.sweep)}.`,
  ];
  return [
    el("p.title", null, back, ` / ${test.suite} / `, el("b", null, test.name)),
    test.place && el("p.muted.name", null, "It is at ", el("code", null, test.place), "."),
    test.baseline !== null && el("p.muted", null, times),
    ifAny("Hangs on", stuck("timeout")),
    ifAny("Runs out of memory on", stuck("outofmem")),
    list("Reaches, undetected", missed.filter(reaches)),
    ifAny("Reaches, but another test or the build did not finish", others),
    list("Was the first to kill", mutants.filter((mutant) => mutant.killers.includes(test))),
  ].filter(Boolean);
}

function locateTest(rest) {
  if (!rest) return {};
  const test = /^\d+$/.test(rest) && tests[Number(rest)];
  return test ? { test, path: `/tests/${test.index}` } : { lost: `test ${rest}` };
}

function showTests() {
  if (!tests.length) {
    return $("tests").replaceChildren(el("p.panel.empty", null, "This report has no tests."));
  }
  if (tests[0].kills === undefined) countForTests();
  $("tests").replaceChildren(...(place.test ? testDetail(place.test) : testTable()));
}
