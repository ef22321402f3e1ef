// What a search and a filter select.

const searchTerms = (query = "") => query.toLowerCase().split(/\s+/).filter(Boolean);

/** `path` is a file's, a folder's with its final slash, or empty for every file. */
function isUnder(file, path) {
  if (!path) return true;
  const own = wellFormed(file.path);
  return path.endsWith("/") ? own.startsWith(path) : own === path;
}

function haystack(mutant) {
  const { id, place, item, mutator, original, replacement, reason, finding } = mutant;
  const ids = [`#${id}`, finding && `#${finding.id}`];
  const words = [...ids, place, item, mutant.function, mutator, original, replacement];
  // A reason is found both as the page shows it and as the console prints it.
  return [...words, reason, reason.replaceAll("`", "")].join("\n").toLowerCase();
}

/** Selects the mutants that any of the `wanted` tests reaches or kills. */
function reachedBy(wanted) {
  const named = new Set(tests.filter(wanted));
  if (!named.size) return null;
  // Many mutants share a list of tests, so each list is read once.
  const lists = new Set(groups.filter((group) => group.some((test) => named.has(test))));
  return (mutant) => lists.has(mutant.reachers) || lists.has(mutant.killers);
}

/** For `PATH`, `PATH:LINE` or `PATH:LINE:COLUMN`. A whole path wins over the end of another. */
function inFiles(term) {
  const slashed = term.replaceAll("\\", "/");
  const [, path, line, column] = slashed.match(/^(?:\.\/)?(.*?)(?::(\d+))?(?::(\d+))?:?$/s);
  // A bare word or an operator is code, even if some path holds it.
  if (!/[^\s/*=]\/|\/[^\s/*=]|\.rs$/.test(path)) return null;
  const ways = [
    (own) => own === path,
    (own) => own.endsWith(`/${path}`),
    (own) => own.startsWith(path),
    (own) => own.includes(path),
  ];
  for (const fits of ways) {
    const found = new Set(files.filter((file) => fits(file.path.toLowerCase())));
    if (!found.size) continue;
    return (m) => found.has(m.file) && (!line || m.line === +line) && (!column || m.column === +column);
  }
  return null;
}

function withText(term) {
  const reached = reachedBy((test) => test.name.toLowerCase().includes(term));
  return (mutant) => reached?.(mutant) || (mutant.haystack ??= haystack(mutant)).includes(term);
}

function searchFor(query) {
  const terms = searchTerms(query);
  if (!terms.length) return () => true;
  const phrase = terms.join(" ");
  // A path with a space in it is one term, and so is a doctest's name, which begins with a path.
  const file = files.some(({ path }) => path.toLowerCase() === phrase) && inFiles(phrase);
  const test =
    terms.length > 1 &&
    reachedBy(({ suite, name }) => {
      const own = name.toLowerCase();
      return own.startsWith(phrase) || `${suite.toLowerCase()} ${own}` === phrase;
    });
  // Only in a path with `::` is a test's whole name sure not to be a word of the code too.
  const exact = phrase.includes("::") && reachedBy(({ name }) => name.toLowerCase() === phrase);
  if (file || exact || test) return file || exact || test;
  const checks = terms.map((term) => inFiles(term) ?? withText(term));
  return (mutant) => checks.every((check) => check(mutant));
}

/** The matches in the function that `query` names come first, then those in a like-named one. */
function functionFirst(some, query, mutantOf = (mutant) => mutant) {
  const name = withoutGenerics(searchTerms(query).join(" "));
  if (!name) return some;
  const distance = (match) => {
    const own = mutantOf(match).function.toLowerCase();
    if (`::${own}`.endsWith(`::${name}`)) return 0;
    return own.includes(name) ? 1 : 2;
  };
  const found = groupBy(some, distance);
  return [0, 1, 2].flatMap((at) => found.get(at) ?? []);
}

const isIn = (mutant, { family, file, fn }) =>
  (!family || mutant.family === family) &&
  (!fn || wellFormed(mutant.function) === fn) &&
  isUnder(mutant.file, file);

/** The `outcomes` to show; `matches` checks all but a mutant's outcome, and `shows` that too. */
function selection(wanted) {
  const { outcome, q = "" } = wanted;
  const only = mutantsById.get(q.trim().replace(/^#/, ""));
  const found = searchFor(q);
  // An id names one mutant, whatever else is chosen.
  const matches = only ? (m) => m === only : (m) => isIn(m, wanted) && found(m);
  // A search looks through every outcome, unless the reader chose some.
  const names = outcome?.split(",");
  const every = only || outcome === "all" || (!outcome && q.trim());
  const chosen = every ? present : names ? outcomes.filter((o) => names.includes(o.name)) : usual;
  return { outcomes: chosen, matches, shows: (m) => chosen.includes(m.outcome) && matches(m) };
}

function findingHaystack({ cause, title, advice, test }) {
  return [cause, title, advice, advice.replaceAll("`", ""), test?.name].join("\n").toLowerCase();
}

/** A finding passes if one of its mutants matches every term that its own text lacks. */
function findingSelection(wanted) {
  const { outcome, q = "" } = wanted;
  const names = outcome && outcome !== "all" && outcome.split(",");
  const passes = (m) => isIn(m, wanted) && (!names || names.includes(m.outcome.name));
  const id = q.trim().replace(/^#/, "");
  // An id names one finding, whatever else is chosen.
  if (findingsById.has(id)) return (finding) => finding === findingsById.get(id);
  if (mutantsById.has(id)) return (finding) => finding === mutantsById.get(id).finding;
  const terms = searchTerms(q);
  // A path selects by file, even if a doctest's name or some advice holds it.
  const paths = new Set(terms.filter(inFiles));
  const searches = new Map();
  return (finding) => {
    const lacks = (term) => !(finding.haystack ??= findingHaystack(finding)).includes(term);
    const rest = terms.filter((term) => paths.has(term) || lacks(term)).join(" ");
    if (!searches.has(rest)) searches.set(rest, searchFor(rest));
    return finding.mutants.some((m) => passes(m) && searches.get(rest)(m));
  };
}
