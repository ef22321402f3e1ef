// The charts of where the undetected mutants are.

const BINS = 64;
const listOnly = (chosen) => go(address("/mutants", chosen));
const ranked = (found) => [...found.values()].sort((a, b) => b.length - a.length);

function stretches(some) {
  const lines = Math.max(some[0].file.starts.length, some.at(-1).line);
  return groupBy(some, (mutant) => Math.floor(((mutant.line - 1) * BINS) / lines));
}

/** The length of a file from left to right, with a column for the undetected mutants in each part. */
function skyline(bins, tallest) {
  const column = (_, at) => {
    const bin = bins.get(at);
    if (!bin) return el("span");
    const title = `${grouped(bin.length)} undetected from line ${bin[0].line}`;
    const stack = styled(bar(tally(bin)), { height: `${12 + (88 * bin.length) / tallest}%` });
    for (const part of stack.children) part.removeAttribute("title");
    return el("a", { href: bin[0].link, title, tabIndex: -1 }, stack);
  };
  return el("span.skyline", null, Array.from({ length: BINS }, column));
}

function fileRow(some, tallest) {
  const { file } = some[0];
  return el(
    "div.gap.wide",
    null,
    el(
      "a.name",
      { href: file.link, title: file.path },
      file.path,
      el("small", null, `${scores.get(file.path).score} killed`),
    ),
    skyline(stretches(some), tallest),
    el("b", null, grouped(some.length)),
  );
}

function barChart(title, rows, label) {
  const row = (some) =>
    el(
      "div.gap",
      null,
      label(some[0]),
      styled(bar(tally(some)), { width: `${(100 * some.length) / rows[0].length}%` }),
      el("b", null, grouped(some.length)),
    );
  return el("div.panel", null, el("h2", null, title), paged(rows, 8, row, title));
}

function drawCounts() {
  $("total").append(bar(data.total.counts));
  for (const outcome of present) {
    $("counts").children[outcome.index].onclick = () => listOnly({ outcome: outcome.name });
  }
}

function showOverview() {
  if (!gaps.length) {
    const judged = data.total.score !== "n/a";
    const text = judged ? "No gaps: every judged mutant was killed." : "No mutant was judged.";
    return $("gaps").replaceChildren(el("p.panel.empty", null, text));
  }
  const itemLabel = ({ link, item, file }) =>
    el("a.name", { href: link, title: `${item} in ${file.path}` }, item || file.path);
  const familyLabel = ({ family }) =>
    el("button.name", { onclick: () => listOnly({ family }) }, family);
  const items = ranked(groupBy(gaps, (mutant) => `${mutant.file.path}\n${mutant.item}`));
  const byFile = ranked(groupBy(gaps, (mutant) => mutant.file));
  // One scale for every file, so that their columns compare.
  const tallest = byFile.reduce((n, some) => Math.max(n, ranked(stretches(some))[0].length), 0);
  $("gaps").replaceChildren(
    el(
      "div.panel.wide",
      null,
      el("h2", null, "Where the gaps are"),
      el("p.muted", null, "Undetected mutants along each file, from its first line to its last."),
      paged(byFile, 8, (some) => fileRow(some, tallest), "files"),
    ),
    barChart("Undetected, by function", items, itemLabel),
    barChart("Undetected, by mutator family", ranked(groupBy(gaps, (m) => m.family)), familyLabel),
  );
}
