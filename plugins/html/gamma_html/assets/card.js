// Everything about one mutant.

const CONTEXT = 200;
const SIBLINGS = 12;

const badge = (outcome) =>
  el(`span.badge.${outcome.name}`, { title: outcome.meaning }, outcome.name);

/** What the two sides share at each end, in whole tokens, and what lies between. */
function difference({ original, replacement }) {
  const tokens = (code) => code.match(/[\p{L}\p{N}_]+|[-+*/%<>=!&|^]+|[^]/gu) ?? [];
  const [old, now] = [tokens(original), tokens(replacement)];
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  return {
    head: old.slice(0, head).join(""),
    removed: old.slice(head, old.length - tail).join(""),
    added: now.slice(head, now.length - tail).join(""),
    tail: old.slice(old.length - tail).join(""),
  };
}

/** On one line, cut so that the change itself always shows. */
function change(mutant, context = 40) {
  const { head, removed, added, tail } = difference(mutant);
  return el(
    "code.change",
    null,
    ending(oneLine(head), context),
    removed && el("del", null, beginning(oneLine(removed), 1.5 * context)),
    removed && added && el("span.arrow", null, "→"),
    added && el("ins", null, beginning(oneLine(added), 1.5 * context)),
    beginning(oneLine(tail), context),
  );
}

/** Shows `size` lines of each side at first. `name` tells apart the diffs of one place. */
function diff(mutant, size = 12, name = "diff") {
  const { file, from, to } = mutant;
  const before = ending(file.text.slice(file.start(mutant.line), from), CONTEXT);
  const after = beginning(file.text.slice(to, file.end(mutant.endLine)), CONTEXT);
  const indent = before.match(/^[ \t]*/)[0];
  // If the first lines would not show the change, both sides start just above it.
  const same = difference(mutant).head.split("\n").length - 1;
  const first = same >= size ? same - 1 : 0;
  const side = (tag, sign, code) => {
    const lines = code.split(/\r?\n/).slice(first);
    const row = (line, at) =>
      el(
        `div.${tag}`,
        null,
        el("span.sign", null, sign),
        at === 0 && (first ? "… " : before.slice(indent.length)),
        el(tag, null, at + first && line.startsWith(indent) ? line.slice(indent.length) : line),
        at === lines.length - 1 && after,
      );
    return paged(lines, size, row, `${name} ${tag}`);
  };
  return el(
    "div.diff",
    null,
    side("del", "-", mutant.original),
    side("ins", "+", mutant.replacement),
  );
}

function command(words, id, ...options) {
  // An id from a loaded report could be anything, and this is pasted into a shell.
  const word = /^[\w.-]+$/.test(id) ? id : `'${id.replaceAll("'", "'\\''")}'`;
  const code = el("code", null, [words, word, ...options].join(" "));
  const onclick = async ({ target }) => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      target.textContent = "copied";
    } catch {
      target.textContent = "selected";
    }
  };
  return el("span.command", null, code, el("button", { onclick }, "copy"));
}

function testLinks(title, some, name = title) {
  const link = (test) => el("a", { href: `#/tests/${test.index}`, title: test.suite }, test.name);
  return some.length > 0 && [el("dt", null, title), el("dd", null, paged(some, 8, link, name))];
}

function itsFinding({ link, rank, title, advice, mutants: { length } }) {
  return [
    el("dt", null, "Finding"),
    el(
      "dd.its-finding",
      null,
      el("a", { href: link }, `${grouped(rank)}. ${title}`),
      el("span.muted", null, counted(length, "mutant")),
    ),
    ...(advice ? [el("dt", null, "Advice"), el("dd.advice", null, prose(advice))] : []),
  ];
}

/** The others on its line, or those nearest to it if they are many. */
function siblings(mutant, all) {
  if (all.length < 2) return null;
  const first = Math.max(0, Math.min(all.indexOf(mutant) - SIBLINGS / 2, all.length - SIBLINGS));
  const link = (other) =>
    el(
      `a.sibling.${other.outcome.name}.${other === mutant ? "current" : ""}`,
      { href: other.link, title: other.outcome.name },
      change(other, 14),
    );
  return el(
    "div.siblings",
    null,
    all.slice(first, first + SIBLINGS).map(link),
    all.length > SIBLINGS && el("span.muted", null, `${SIBLINGS} of ${grouped(all.length)} here`),
  );
}

function card(mutant, neighbours) {
  const { outcome, id, reason, measured, finding } = mutant;
  return el(
    `article.card.${outcome.name}`,
    { id: "card", tabIndex: -1 },
    el(
      "div.head",
      null,
      badge(outcome),
      el("b", null, mutant.mutator),
      el("span.muted", null, mutant.item),
      el("a.id", { href: address(mutant.route), title: "A link to this mutant" }, `#${id}`),
      el("a.close", { href: mutant.file.link, title: "Close" }, "×"),
    ),
    el("p.meaning", null, outcome.meaning),
    diff(mutant),
    el(
      "dl",
      null,
      reason && [el("dt", null, "Why"), el("dd.reason", null, prose(reason))],
      measured && [el("dt", null, "Measured"), el("dd.measured", null, prose(measured))],
      finding && itsFinding(finding),
      testLinks("Killed by", mutant.killers),
      testLinks(outcome.name === "timeout" ? "Hangs" : "Out of memory", mutant.stuck),
      testLinks("Reached by", mutant.reachers),
      el("dt", null, "Commands"),
      el("dd", null, command("gamma explain", id), command("gamma run --mutant", id)),
    ),
    siblings(mutant, neighbours),
  );
}
