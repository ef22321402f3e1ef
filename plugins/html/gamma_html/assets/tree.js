// The folders and files, with their scores.

function treeLabel(name, path) {
  const summary = scores.get(path);
  return [
    el("span.name", { title: path }, name),
    summary && [bar(summary.counts), el("span.score", { title: "Effective score" }, summary.score)],
  ];
}

function drawTree() {
  const folders = new Map([["", $("tree")]]);
  for (const file of files) {
    const names = file.path.split("/");
    const leaf = names.pop();
    let path = "";
    for (const name of names) {
      const parent = folders.get(path);
      path += `${name}/`;
      if (folders.has(path)) continue;
      const summary = el("summary", null, treeLabel(name, path));
      // Closed folders cost no layout, which matters in a large workspace.
      folders.set(path, parent.appendChild(el("details", { open: files.length < 200 }, summary)));
    }
    file.node = el("a", null, treeLabel(leaf, file.path));
    folders.get(path).append(file.node);
  }
}

/** On a small screen, the tree covers the source while it is open. */
function setTreeOpen(open) {
  $("files").setAttribute("aria-expanded", open);
  if (open) $("tree").querySelector("[aria-current]")?.focus();
}

/** The links hold the filter, so they change with it. */
function linkTree() {
  if (!files[0].node) drawTree();
  for (const file of files) file.node.href = file.link;
}

function markInTree(file) {
  $("tree").querySelector("[aria-current]")?.removeAttribute("aria-current");
  file.node.setAttribute("aria-current", "page");
  for (let up = file.node.parentNode; up !== $("tree"); up = up.parentNode) up.open = true;
  file.node.scrollIntoView({ block: "nearest" });
}
