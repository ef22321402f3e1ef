// One file's source with its mutants inline. Lines are drawn in chunks, as they near the screen.

const CHUNK = 50;
const LINE_HEIGHT = 20;
const LONGEST = 1000;
const DOTS = 6;

class SourceView {
  #drawn = new Set();

  constructor(file) {
    this.file = file;
    this.selected = null;
    file.lexer ??= new Lexer(file.text);
    file.byLine ??= groupBy(file.mutants, (mutant) => mutant.line);
    const lines = file.starts.length - (file.text.endsWith("\n") ? 1 : 0);
    this.lines = Math.max(lines, file.mutants.at(-1)?.line ?? 0);
    this.observer = new IntersectionObserver((entries) => this.#approach(entries), {
      root: $("code"),
      rootMargin: "600px",
    });
    const chunks = new DocumentFragment();
    for (let first = 1; first <= this.lines; first += CHUNK) {
      const height = `${Math.min(CHUNK, this.lines - first + 1) * LINE_HEIGHT}px`;
      this.observer.observe(chunks.appendChild(styled(el("div", { first }), { height })));
    }
    $("code").replaceChildren(chunks);
    $("code").scrollTop = 0;
  }

  #approach(entries) {
    // In a hidden view every chunk has a size of zero.
    if ($("source").hidden) return;
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting && !this.#drawn.has(target)) this.#draw(target);
      // Forgetting what has scrolled away keeps a redraw as cheap as one screen.
      const needed = target.querySelector(".card") || target.contains(document.activeElement);
      if (!isIntersecting && this.#drawn.has(target) && !needed) {
        target.style.height = `${target.offsetHeight}px`;
        target.replaceChildren();
        this.#drawn.delete(target);
      }
    }
  }

  /** `arrived` is true if the reader comes from another view. */
  show(selected, arrived) {
    const moved = selected && (arrived || selected !== this.selected);
    this.selected = selected;
    for (const chunk of this.#drawn) this.#draw(chunk);
    if (!moved) return;
    this.#drawAround(Math.floor((selected.line - 1) / CHUNK));
    this.#reveal();
  }

  /** Its neighbours too, so that nothing on screen moves after a scroll to it. */
  #drawAround(index) {
    for (const at of [index - 1, index, index + 1]) {
      const chunk = $("code").children[at];
      if (chunk && !this.#drawn.has(chunk)) this.#draw(chunk);
    }
  }

  /** Relative to a chunk, because the height of those that are not drawn is only a guess. */
  get position() {
    const { top } = $("code").getBoundingClientRect();
    const chunks = [...$("code").children];
    const index = chunks.findIndex((chunk) => chunk.getBoundingClientRect().bottom > top);
    return index < 0 ? null : { index, offset: top - chunks[index].getBoundingClientRect().top };
  }

  set position({ index, offset }) {
    const chunk = $("code").children[index];
    if (!chunk) return;
    this.#drawAround(index);
    const { top } = $("code").getBoundingClientRect();
    $("code").scrollTop += chunk.getBoundingClientRect().top - top + offset;
  }

  #reveal() {
    const open = $("code").querySelector(".card");
    if (!open) return;
    const frame = $("code").getBoundingClientRect();
    const row = open.previousSibling;
    const { top } = (row.querySelector(".selected") ?? row).getBoundingClientRect();
    const { bottom } = open.getBoundingClientRect();
    if (top >= frame.top && bottom <= frame.bottom) return;
    $("code").scrollTop += top - frame.top - Math.max(0, (frame.height - (bottom - top)) / 2);
  }

  #draw(chunk) {
    const rows = [];
    for (let line = chunk.first; line < chunk.first + CHUNK && line <= this.lines; line++) {
      const here = (this.file.byLine.get(line) ?? []).filter((m) => m.shown || m === this.selected);
      rows.push(this.#row(line, here));
      if (this.selected?.line === line) rows.push(card(this.selected, here));
    }
    chunk.replaceChildren(...rows);
    chunk.style.height = "";
    this.#drawn.add(chunk);
  }

  #row(line, here) {
    const dot = (mutant) =>
      el(`a.dot.${mutant.outcome.name}`, {
        href: mutant.link,
        title: `${mutant.outcome.name}: ${mutant.mutator}`,
      });
    const rest = here.length - DOTS;
    return el(
      "div.line",
      { id: `line:${line}` },
      el("span.number", null, String(line)),
      el(
        "span.text",
        null,
        this.#text(line, here),
        here.length > 0 &&
          el(
            "span.dots",
            null,
            here.slice(0, DOTS).map(dot),
            rest > 0 && el("a", { href: here[DOTS].link }, `+${grouped(rest)}`),
          ),
      ),
    );
  }

  /** A very long line is cut to a window, which follows the selected mutant. */
  #text(line, here) {
    const [start, end] = [this.file.start(line), this.file.end(line)];
    const focus = this.selected?.line === line ? this.selected.from - LONGEST / 2 : start;
    const from = Math.max(start, Math.min(focus, end - LONGEST));
    const to = Math.min(end, from + LONGEST);
    const cut = (n) => n > 0 && el("span.cut", null, `${counted(n, "character")} not shown`);
    return [cut(from - start), this.#runs(from, to, here), cut(end - to)];
  }

  #runs(from, to, here) {
    const { selected, file } = this;
    const kinds = file.lexer.upTo(to);
    // Where spans overlap, undetected is drawn over killed, and narrow over wide.
    const owners = new Array(to - from).fill(null);
    const order = (a, b) =>
      a.outcome.undetected - b.outcome.undetected || b.to - b.from - (a.to - a.from);
    for (const mutant of here.filter((m) => m.to > from && m.from < to).sort(order)) {
      owners.fill(mutant, Math.max(0, mutant.from - from), mutant.to - from);
    }
    if (selected && selected.to > from) {
      owners.fill(selected, Math.max(0, selected.from - from), selected.to - from);
    }
    const runs = [];
    for (let at = from, end; at < to; at = end) {
      const owner = owners[at - from];
      end = at + 1;
      while (end < to && kinds[end] === kinds[at] && owners[end - from] === owner) end++;
      const [text, kind] = [file.text.slice(at, end), kinds[at] ? `is-${KINDS[kinds[at]]}` : ""];
      if (owner) {
        const classes = `${kind}.${owner.outcome.name}.${owner === selected ? "selected" : ""}`;
        runs.push(el(`a.mark.${classes}`, { href: owner.link, tabIndex: -1 }, text));
      } else runs.push(kind ? el(`span.${kind}`, null, text) : text);
    }
    return runs;
  }
}

let sourceView = null;

function locateFile(path, chosen) {
  const named = path && files.find((file) => wellFormed(file.path) === path);
  const last = sourceView && isUnder(sourceView.file, chosen.file) ? sourceView.file : null;
  const file =
    named ||
    (last ??
      mutants.find(selection(chosen).shows)?.file ??
      files.find((own) => isUnder(own, chosen.file)));
  return { ...(file && { file, path: file.route }), ...(path && !named && { lost: `file ${path}` }) };
}

const sourceScroll = {
  save: () => sourceView?.position,
  restore(position) {
    if (position && sourceView) sourceView.position = position;
  },
};

/** The open card, or else the dot of the mutant that was just closed. */
function sourceFocus({ mutant }) {
  const dots = [...$("code").querySelectorAll(".dot")];
  return $("card") ?? dots.find((dot) => linkPath(dot) === mutant?.route) ?? $("code");
}

function showSource(previous) {
  const { file, mutant: selected } = place;
  if (!file) return $("code").replaceChildren(el("p.empty", null, "This report has no source."));
  setTreeOpen(false);
  linkTree();
  if (sourceView?.file !== file) {
    sourceView?.observer.disconnect();
    sourceView = new SourceView(file);
    markInTree(file);
  }
  const count = file.mutants.filter((mutant) => mutant.shown || mutant === selected).length;
  const total = counted(file.mutants.length, "mutant");
  const missing = file.missing ? "; the report lacks its source" : "";
  $("path").replaceChildren(
    el("b", null, file.path),
    el("span.muted", null, `${grouped(count)} of ${total} shown${missing}`),
  );
  sourceView.show(selected, previous.view !== place.view);
}
