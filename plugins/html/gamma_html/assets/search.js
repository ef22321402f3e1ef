// What a search and a filter select.

const searchTerms = (query = "") => query.toLowerCase().split(/\s+/).filter(Boolean);

/** `path` is a file's, a folder's with its final slash, or empty for every file. */
function isUnder(file, path) {
  if (!path) return true;
  const own = wellFormed(file.path);
  return path.endsWith("/") ? own.startsWith(path) : own === path;
}

function haystack({ id, place, item, mutator, original, replacement, reason, finding }) {
  const words = [`#${id}`, place, item, mutator, original, replacement, finding && `#${finding.id}`];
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

/** The `outcomes` to show; `matches` checks all but a mutant's outcome, and `shows` that too. */
function selection({ outcome, family, file, q = "" }) {
  const only = mutantsById.get(q.trim().replace(/^#/, ""));
  const found = searchFor(q);
  // An id names one mutant, whatever else is chosen.
  const matches = only
    ? (mutant) => mutant === only
    : (m) => (!family || m.family === family) && isUnder(m.file, file) && found(m);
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
function findingSelection({ file, q = "" }) {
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
    return finding.mutants.some((m) => isUnder(m.file, file) && searches.get(rest)(m));
  };
}
