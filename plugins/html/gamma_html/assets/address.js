// Reads and writes the address: `#ID` or `#/VIEW/REST`, then the filter, as in `?family=arith&q=len`.

/** The keys of a filter, each with a check of its value. An empty value is the default. */
const FILTERS = {
  outcome: (value) =>
    value === "all" || value.split(",").every((name) => outcomes.some((o) => o.name === name)),
  family: (value) => families.includes(value),
  file: (value) => filePaths.includes(value),
  fn: (value) => mutants.some((mutant) => wellFormed(mutant.function) === value),
  q: () => true,
  rank: (value) => RANKINGS.some((ranking) => ranking.name === value),
  sort: (value) => SORTABLE.some((column) => column.name === value.replace(/^-/, "")),
};

// Only `route` assigns these two, so the page always shows what its address says.
let place = {};
let filter = {};

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function address(path, chosen = {}) {
  const value = (key) => encoded(chosen[key]).replaceAll("%2C", ",");
  const pairs = Object.keys(FILTERS).flatMap((key) => (chosen[key] ? `${key}=${value(key)}` : []));
  return `#${path}${pairs.length ? "?" : ""}${pairs.join("&")}`;
}

const filtersMutants = (view) => view.filters === MUTANT_FILTERS;

/** A link into the source keeps a filter of mutants, so that `j` and `k` go through its matches. */
const sourceLink = (path) => address(path, filtersMutants(place.view) ? filter : {});

/** Returns a place and a filter. If the report lacks something, `lost` in the place names it. */
function parseAddress(hash) {
  const [, path, query] = hash.match(/^#?([^?]*)\??(.*)/s);
  // `#ID` leads to a finding as it does to a mutant.
  const full = /^f-[0-9a-f]{8}$/.test(path) ? `/findings/${path}` : path;
  const [, name, rest] = full.match(/^\/(\w+)\/?(.*)/) ?? [];
  const mutant = mutantsById.get(decoded(path));
  const view = viewNamed(mutant ? "source" : name) ?? VIEWS[0];
  const found = { view, path: `/${view.name}` };
  if (path && !mutant && view.name !== name) {
    found.lost = name ? `view ${name}` : `mutant ${decoded(path)}`;
  }
  let chosen = {};
  for (const [key, value] of new URLSearchParams(query)) {
    if (!value || !view.filters.includes(key)) continue;
    if (FILTERS[key](value)) chosen[key] = value;
    else found.lost = `${key} ${value}`;
  }
  if (mutant) Object.assign(found, { path: mutant.route, file: mutant.file, mutant });
  else if (view.locate) Object.assign(found, view.locate(decoded(rest ?? ""), chosen));
  // A filter that hides what the link asks for is out of date.
  if (mutant && !selection(chosen).shows(mutant)) chosen = {};
  if (!mutant && found.file && !isUnder(found.file, chosen.file)) delete chosen.file;
  return [found, chosen];
}
