// The views, in the order of their tabs and number keys. The page opens on the first.
//
// name      Its address is `#/NAME`, and it fills the template's section of that id.
// filters   The keys of `FILTERS` that it obeys. The page shows their controls, and drops the rest.
// show      Draws it from `place` and `filter`. It is given the place that the reader came from.
// locate    Optional. Turns the REST of `#/NAME/REST` and a filter into fields of `place`.
// scroll    Optional, if the section itself is not what scrolls: `save()` and `restore(saved)`.
// focus     Optional. Returns the element that takes the focus, if not the section.
// step      Optional. What `j` and `k` do, given 1 or -1, if not to go through the mutants.

const MUTANT_FILTERS = ["outcome", "family", "file", "fn", "q"];

const VIEWS = [
  {
    name: "findings",
    filters: MUTANT_FILTERS,
    show: showFindings,
    locate: locateFinding,
    focus: findingsFocus,
    step: stepFinding,
  },
  { name: "overview", filters: [], show: showOverview },
  {
    name: "source",
    filters: MUTANT_FILTERS,
    show: showSource,
    locate: locateFile,
    scroll: sourceScroll,
    focus: sourceFocus,
  },
  { name: "mutants", filters: MUTANT_FILTERS, show: showMutants },
  {
    name: "tests",
    filters: ["q", "rank", "sort"],
    show: showTests,
    locate: locateTest,
    focus: () => $(`test-${place.closed?.index}`),
  },
];

const viewNamed = (name) => VIEWS.find((view) => view.name === name);

// The last filter of mutants, which also outlasts a visit to a view that has none.
let carried = {};

function viewLink(view) {
  if (view === place.view && !place.test && !place.finding) return address(place.path, filter);
  if (!filtersMutants(view)) return address(`/${view.name}`, view === place.view ? filter : {});
  const chosen = { ...carried };
  // No finding has a detected mutant.
  const isGap = ({ name, undetected }) => undetected && chosen.outcome?.split(",").includes(name);
  if (view.name === "findings" && !outcomes.some(isGap)) delete chosen.outcome;
  const isNarrow = view.name === "source" && (chosen.file || chosen.fn || chosen.q);
  const first = isNarrow && (filtersMutants(place.view) ? shown[0] : mutants.find(selection(chosen).shows));
  return address(first ? first.file.route : `/${view.name}`, chosen);
}

function drawTabs() {
  const tab = ({ name }) => el("a", { id: `tab-${name}` }, name[0].toUpperCase() + name.slice(1));
  $("tabs").append(...VIEWS.map(tab));
  $("last-view").textContent = VIEWS.length;
  for (const { name } of VIEWS) $(name).tabIndex = -1;
}

function showView(previous) {
  if (filtersMutants(place.view)) carried = filter;
  for (const view of VIEWS) {
    $(view.name).hidden = view !== place.view;
    $(`tab-${view.name}`).href = viewLink(view);
    $(`tab-${view.name}`).setAttribute("aria-current", view === place.view && "page");
  }
  $("stepped").textContent = place.view.name === "findings" && findings.length ? "finding" : "mutant";
  place.view.show(previous);
}
