// The findings in rank order, or one of them alone.

const FINDINGS_PER_PAGE = 25;
const FINDING_DIFF_LINES = 6;

let shownFindings = [];

const findingsLink = () => address("/findings", filter);

function nearestTest({ test, rank }) {
  const link = { id: `nearest-${rank}`, href: `#/tests/${test.index}`, title: test.suite };
  return [
    el("dt", null, "Test to extend"),
    el("dd.nearest", null, el("a", link, test.name), el("code.muted", null, test.place || test.suite)),
  ];
}

function closestCall({ code, original, mutated, path, test }) {
  const row = (title, ...parts) => [el("dt", null, title), el("dd.call", null, ...parts)];
  const origin = el("span.muted", null, test ? `as in ${test}` : "an input of the search");
  return [
    ...row("Closest call", el("pre", null, code), origin),
    ...(path.length ? row("Path", el("code", null, path.join(" › "))) : []),
    ...row("Gives", el("code", null, original)),
    ...row("Mutated", mutated === original ? "the same" : el("code", null, mutated)),
  ];
}

function suggestedTests({ suggestions, id, rank }) {
  const note = (file) => `For ${file}. It pins today's behaviour, so check its expected value.`;
  const draw = ({ file, code }) =>
    el("div", null, el("pre", null, code), el("span.muted", null, note(file)));
  return [
    el("dt", null, "Suggested"),
    el(
      "dd.suggested",
      null,
      paged(suggestions, 1, draw, `suggested-${rank}`),
      command("gamma suggest", id, "--apply"),
    ),
  ];
}

function otherMutants({ mutants: [, ...others], rank }) {
  const name = `others-${rank}`;
  const list = () => paged(others, 25, mutantRow, name);
  return others.length > 0 && folded("others", name, counted(others.length, "other mutant"), list);
}

function testsThatRan({ mutants: own, rank }) {
  const ran = new Set([...new Set(own.map((mutant) => mutant.reachers))].flat());
  const title = "Tests that ran";
  const none = own.every((mutant) => mutant.outcome.name === "uncovered");
  if (none) return [el("dt", null, title), el("dd.muted", null, "None reaches this code.")];
  return testLinks(title, [...ran], `ran-${rank}`);
}

function findingCard(finding) {
  const { id, rank, missing } = finding;
  const [first] = finding.mutants;
  return el(
    `article.finding.${first.outcome.name}`,
    { id: `finding-${rank}`, tabIndex: -1 },
    el(
      "div.head",
      null,
      el("span.rank", { title: "Its rank" }, grouped(rank)),
      el("h2", null, finding.title),
      missing && el("span.badge.missing", null, `needs an ${missing}`),
      finding.inherited &&
        el("span.badge.minor", { title: "It was undetected before the change too." }, "inherited"),
      finding.minor && el("span.badge.minor", { title: "It is seldom worth a test." }, "minor"),
      el("span.count.muted", null, counted(finding.mutants.length, "mutant")),
      el("a.id", { href: finding.link, title: "A link to this finding" }, id),
    ),
    el("p.advice", null, prose(finding.advice)),
    el(
      "p.where",
      null,
      el("a", { href: first.link, title: "Open this mutant in the source" }, first.place),
      el("span.muted", null, [first.item, first.outcome.name].filter(Boolean).join(" · ")),
    ),
    diff(first, FINDING_DIFF_LINES, id),
    el(
      "dl",
      null,
      finding.call && closestCall(finding.call),
      finding.suggestions.length > 0 && suggestedTests(finding),
      finding.test && nearestTest(finding),
      testsThatRan(finding),
      el("dt", null, "Commands"),
      el(
        "dd",
        null,
        command("gamma run --mutant", id),
        command("gamma explain", id),
        command("gamma accept", id, '--reason "..."'),
      ),
    ),
    otherMutants(finding),
  );
}

function noFindings() {
  const say = (...parts) => el("p.panel.empty", null, ...parts);
  const toMutants = (chosen, text) => el("a.all", { href: address("/mutants", chosen) }, text);
  if (isFiltered(filter)) {
    // A search may be for a killed mutant, which is in no finding.
    const n = mutants.filter(selection(filter).shows).length;
    return say(
      "No finding passes these filters.",
      el("button.all", { onclick: clearFilter }, "Clear them"),
      n > 0 && toMutants(filter, `Show ${counted(n, "matching mutant")}`),
    );
  }
  if (gaps.length) {
    const list = toMutants({}, `Show ${counted(gaps.length, "undetected mutant")}`);
    return say("This report does not group its mutants into findings.", list);
  }
  if (!mutants.length) return say("No findings: this report has no mutants.");
  const judged = data.total.score !== "n/a";
  return say(`No findings: ${judged ? "every judged mutant was killed" : "no mutant was judged"}.`);
}

function findingList() {
  if (!shownFindings.length) return [noFindings()];
  const major = shownFindings.filter((finding) => !finding.minor);
  const minor = shownFindings.filter((finding) => finding.minor);
  const list = (some, name) => paged(some, FINDINGS_PER_PAGE, findingCard, name, place.closed);
  const title = `${counted(minor.length, "minor finding")}, seldom worth a test`;
  // What a search found should not take another click to see.
  const open = (!major.length && Boolean(filter.q)) || minor.includes(place.closed);
  return [
    el("p.muted", null, "A finding is a group of undetected mutants that one test would probably detect."),
    major.length > 0 && list(major, "findings"),
    minor.length > 0 && folded("minors", "minor", title, () => list(minor, "minor"), open),
  ];
}

/** The shown finding after the open one, or before it if `step` is negative. */
function findingBeside(step) {
  const from = place.finding ?? place.closed;
  const at = shownFindings.indexOf(from);
  if (at >= 0) return shownFindings[at + step];
  return step > 0
    ? shownFindings.find(({ rank }) => rank > from?.rank)
    : shownFindings.findLast(({ rank }) => rank < from?.rank);
}

function findingAlone(finding) {
  // Both are always there, and before the number, so that neither moves from under the pointer.
  const link = (text, other) =>
    other ? el(`a.step.${text.toLowerCase()}`, { href: other.link }, text) : el("span.step", null, text);
  return [
    el(
      "p.title",
      null,
      el("a", { href: findingsLink() }, "Findings"),
      link("Previous", findingBeside(-1)),
      link("Next", findingBeside(1)),
      el("span.number-of", null, `${grouped(finding.rank)} of ${grouped(findings.length)}`),
    ),
    findingCard(finding),
  ];
}

function stepFinding(step) {
  if (!findings.length) return stepMutant(step);
  const next = findingBeside(step) ?? shownFindings.at(step > 0 ? 0 : -1);
  if (next) go(next.link);
}

function locateFinding(id) {
  if (!id) return {};
  const finding = findingsById.get(id);
  return finding ? { finding, path: finding.route } : { lost: `finding ${id}` };
}

/** The open finding, or else the one that was just closed. */
const findingsFocus = () => $(`finding-${(place.finding ?? place.closed)?.rank}`);

function showFindings() {
  const passing = findings.filter(findingSelection(filter));
  const ordered = functionFirst(passing, filter.q, (finding) => finding.mutants[0]);
  shownFindings = [false, true].flatMap((minor) => ordered.filter((own) => own.minor === minor));
  $("matches").textContent = `${grouped(shownFindings.length)} of ${counted(findings.length, "finding")}`;
  const parts = place.finding ? findingAlone(place.finding) : findingList();
  $("finding-list").replaceChildren(...parts.filter(Boolean));
}
