// The report, unpacked from its columns.

const data = JSON.parse($("data").textContent);
const outcomes = data.outcomes.map((outcome, index) => ({ ...outcome, index }));
const scores = new Map(data.scores);
const tests = data.tests.map((test, index) => ({
  ...test,
  index,
  name: test.name || "(the whole suite)",
}));
const groups = data.groups.map((members) => members.map((index) => tests[index]));

class SourceFile {
  mutants = [];
  #starts;

  constructor({ path, text }) {
    this.path = path;
    this.missing = text === null;
    this.text = text ?? "";
  }

  /** The offset of each line, in UTF-16 units as columns are. */
  get starts() {
    if (!this.#starts) {
      this.#starts = [0];
      for (let at = 0; (at = this.text.indexOf("\n", at) + 1); ) this.#starts.push(at);
    }
    return this.#starts;
  }

  start(line) {
    return this.starts[line - 1] ?? this.text.length;
  }

  /** Before the line's ending, whichever kind it has. */
  end(line) {
    if (line >= this.starts.length) return this.text.length;
    const end = this.starts[line] - 1;
    return this.text[end - 1] === "\r" ? end - 1 : end;
  }

  get route() {
    return `/source/${encoded(this.path)}`;
  }

  get link() {
    return sourceLink(this.route);
  }
}

/** `Stream<'a>::next` is `Stream::next`, as advice spells it and as a reader types it. */
function withoutGenerics(path) {
  const shorter = path.replace(/(?<=\w)<(?:->|[^<>])*(?<!-)>/g, "");
  return shorter === path ? path : withoutGenerics(shorter);
}

const functionNames = [];

class Mutant {
  constructor(columns, index) {
    this.index = index;
    this.id = columns.id[index];
    this.file = files[columns.file[index]];
    this.line = columns.span[4 * index];
    this.column = columns.span[4 * index + 1];
    this.endLine = columns.span[4 * index + 2];
    this.endColumn = columns.span[4 * index + 3];
    this.mutator = data.words[columns.mutator[index]];
    this.item = data.words[columns.item[index]];
    this.function = functionNames[columns.item[index]] ??= withoutGenerics(this.item);
    this.replacement = data.words[columns.replacement[index]];
    this.outcome = outcomes[columns.outcome[index]];
    this.reason = data.words[columns.reason[index]];
    this.measured = data.words[columns.measured[index]];
    this.killers = groups[columns.killers[index]];
    this.reachers = groups[columns.reachers[index]];
    this.stuck = groups[columns.stuck[index]];
    this.finding = null;
    this.family = this.mutator.split(".", 1)[0];
  }

  get from() {
    return this.file.start(this.line) + this.column - 1;
  }

  get to() {
    return this.file.start(this.endLine) + this.endColumn - 1;
  }

  get original() {
    return data.mutants.original[this.index] ?? this.file.text.slice(this.from, this.to);
  }

  get place() {
    return `${this.file.path}:${this.line}:${this.column}`;
  }

  get route() {
    return encoded(this.id).replace(/^\//, "%2F");
  }

  get link() {
    return sourceLink(this.route);
  }
}

class Finding {
  constructor(own, index) {
    this.rank = index + 1;
    this.id = own.id;
    this.mutants = own.mutants.map((at) => mutants[at]);
    [this.cause, this.title, this.advice] = own.words.map((at) => data.words[at]);
    this.missing = own.missing;
    this.test = tests[own.test];
    this.minor = own.minor;
    this.inherited = own.inherited;
    this.call = own.call;
    this.suggestions = own.suggestions;
  }

  get route() {
    return `/findings/${encoded(this.id)}`;
  }

  /** Among the findings it keeps the filter, so that `j` and `k` go through its matches. */
  get link() {
    return address(this.route, place.view.name === "findings" ? filter : {});
  }
}

// A lone surrogate, as from a path that is not UTF-8, has no encoding in a URL.
const wellFormed = (text) => text.replace(/\p{Surrogate}/gu, "\ufffd");
const encoded = (text) => encodeURIComponent(wellFormed(text)).replaceAll("%2F", "/");

const files = data.files.map((file) => new SourceFile(file));
const mutants = data.mutants.id.map((_, index) => new Mutant(data.mutants, index));
for (const mutant of mutants) mutant.file.mutants.push(mutant);
const gaps = mutants.filter((mutant) => mutant.outcome.undetected);
const mutantsById = new Map(mutants.map((mutant) => [wellFormed(mutant.id), mutant]));
const findings = data.findings.map((own, index) => new Finding(own, index));
for (const finding of findings) for (const mutant of finding.mutants) mutant.finding = finding;
const findingsById = new Map(findings.map((finding) => [wellFormed(finding.id), finding]));
const families = [...new Set(mutants.map((mutant) => mutant.family))].sort();
// Of the files that have mutants, and of their folders.
const filePaths = [...scores.keys()].map(wellFormed);
const present = outcomes.filter((outcome) => data.total.counts[outcome.index]);
// With no filter, the page shows the undetected mutants, if there are any.
const usual = present.filter((outcome) => outcome.undetected || !gaps.length);

function groupBy(items, key) {
  const found = new Map();
  for (const item of items) {
    const name = key(item);
    if (found.has(name)) found.get(name).push(item);
    else found.set(name, [item]);
  }
  return found;
}

function tally(some) {
  const counts = outcomes.map(() => 0);
  for (const mutant of some) counts[mutant.outcome.index] += 1;
  return counts;
}
