// The views, in the order of their tabs and number keys. The page opens on the first.
//
// name      Its address is `#/NAME`, and it fills the template's section of that id.
// filters   The keys of `FILTERS` that it obeys. The page shows their controls, and drops the rest.
// show      Draws it from `place` and `filter`. It is given the place that the reader came from.
// locate    Optional. Turns the REST of `#/NAME/REST` and a filter into fields of `place`.
// scroll    Optional, if the section itself is not what scrolls: `save()` and `restore(saved)`.
// focus     Optional. Returns the element that takes the focus, if not the section.
// step      Optional. What `j` and `k` do, given 1 or -1, if not to go through the mutants.

const MUTANT_FILTERS = ["outcome", "family", "file", "q"];

const VIEWS = [
  {
    name: "findings",
    filters: ["file", "q"],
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
  { name: "tests", filters: ["q", "rank"], show: showTests, locate: locateTest },
];

const viewNamed = (name) => VIEWS.find((view) => view.name === name);

/** A search and a file filter belong to the view in which they were made, so a tab drops them. */
function viewLink(view) {
  if (view === place.view && !place.test && !place.finding) return address(place.path, filter);
  const file = view.name === "source" && filter.file && shown[0]?.file;
  const { outcome, family } = filter;
  return address(file ? file.route : `/${view.name}`, obeyed(view, { outcome, family }));
}

function drawTabs() {
  const tab = ({ name }) => el("a", { id: `tab-${name}` }, name[0].toUpperCase() + name.slice(1));
  $("tabs").append(...VIEWS.map(tab));
  $("last-view").textContent = VIEWS.length;
  for (const { name } of VIEWS) $(name).tabIndex = -1;
}

function showView(previous) {
  for (const view of VIEWS) {
    $(view.name).hidden = view !== place.view;
    $(`tab-${view.name}`).href = viewLink(view);
    $(`tab-${view.name}`).setAttribute("aria-current", view === place.view && "page");
  }
  $("stepped").textContent = place.view.name === "findings" && findings.length ? "finding" : "mutant";
  place.view.show(previous);
}
