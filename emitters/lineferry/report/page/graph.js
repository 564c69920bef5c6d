// Lays out and draws the places that are shown, from left to right.

class LineageGraph {
  shown = new Set();
  current = null;
  #layout = null;

  /** `onChoose` is called with a place that was clicked. */
  constructor(viewport, onChoose) {
    this.viewport = viewport;
    this.onChoose = onChoose;
  }

  startAt(start) {
    this.shown = surroundings(start);
    this.current = start;
    this.#draw();
    this.viewport.frameAround(this.#box(start));
  }

  /** Draw more neighbours, and move `anchor` on the screen only to bring them into sight. */
  #expand(anchor, sides) {
    const [before, known] = [this.#box(anchor), new Set(this.shown)];
    sides.forEach((side) => reveal(this.shown, anchor, side));
    this.#draw();
    const after = this.#box(anchor);
    const { x, y, scale } = this.viewport;
    this.viewport.moveTo(x + (before.x - after.x) * scale, y + (before.y - after.y) * scale);
    for (const each of this.shown) {
      if (!known.has(each)) this.viewport.bringIn(this.#box(each));
    }
    this.viewport.bringIn(after);
    this.#focus(anchor);
  }

  #choose(chosen) {
    this.current = chosen;
    this.onChoose(chosen);
    this.#expand(chosen, SIDES);
  }

  #box(of) {
    return this.#layout.node(of.id);
  }

  #near(of, side) {
    return of.neighbours(side).filter((each) => this.shown.has(each));
  }

  #focus(on) {
    byId(on.id).focus({ preventScroll: true });
  }

  #draw() {
    const { canvas } = this.viewport;
    const cards = new Map([...this.shown].map((each) => [each, this.#card(each)]));
    canvas.replaceChildren(...cards.values());
    const edges = [...this.shown].flatMap((source) =>
      this.#near(source, "downstream").map((to) => [source, to]),
    );
    // A wide fan of edges needs room to spread, and a plain chain should fit the screen.
    const fans = [...this.shown].flatMap((each) => SIDES.map((side) => this.#near(each, side).length));
    const ranksep = Math.min(24 + 6 * Math.max(1, ...fans), 120);
    const layout = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 14, ranksep, edgesep: 8 });
    for (const [each, card] of cards) {
      layout.setNode(each.id, { width: card.offsetWidth, height: card.offsetHeight });
    }
    edges.forEach(([source, target]) => layout.setEdge(source.id, target.id, {}));
    dagre.layout(layout);
    this.#layout = layout;
    for (const [each, card] of cards) {
      const { x, y, width, height } = this.#box(each);
      card.style.left = `${x - width / 2}px`;
      card.style.top = `${y - height / 2}px`;
    }
    const { width, height } = layout.graph();
    this.viewport.hold({ width, height });
    canvas.prepend(svg("svg", { width, height, "aria-hidden": true }, edges.map((ends) => this.#edge(...ends))));
  }

  #edge(source, target) {
    const [from, to] = [this.#box(source), this.#box(target)];
    const start = { x: from.x + from.width / 2, y: from.y };
    const end = { x: to.x - to.width / 2, y: to.y };
    // The first and last two of dagre's points only lead into the boxes, which a curve does better.
    const waypoints = this.#layout.edge(source.id, target.id).points.slice(2, -2);
    const points = [start, ...waypoints, { x: end.x - 5, y: end.y }];
    const curves = points.slice(1).map((point, step) => {
      const previous = points[step];
      const pull = Math.max(Math.abs(point.x - previous.x) / 2, 12);
      return `C${previous.x + pull},${previous.y} ${point.x - pull},${point.y} ${point.x},${point.y}`;
    });
    const tainted = isFailing(source.node) || belowAFailure.has(source.node);
    const near = source === this.current || target === this.current;
    return svg(
      "g",
      { class: present(["edge", tainted && "tainted", near && "near"]).join(" ") },
      svg("path", { d: `M${start.x},${start.y}${curves.join("")}` }),
      svg("path", { class: "solid", d: `M${end.x},${end.y}l-7,-3.5v7z` }),
    );
  }

  #card(of) {
    const { node, column } = of;
    const [, name] = splitName(node);
    const state = stateOf(node);
    const button = h(
      "button",
      {
        id: of.id,
        class: `node ${state} is-${column ? "column" : node.kind}`,
        title: column ? `${node.name} · ${column}` : node.name,
        "aria-current": of === this.current,
        tabindex: of === this.current ? 0 : -1,
        onclick: () => this.#choose(of),
        onkeydown: (event) => this.#step(event, of),
        onfocus: ({ target }) => target.matches(":focus-visible") && this.viewport.bringIn(this.#box(of)),
      },
      mark(state),
      h("b", {}, breakable(column ?? name)),
      h("small", {}, column ? name : of.use ? `Indirect: ${of.use}` : this.#caption(node)),
    );
    return h("div", { class: "place" }, button, SIDES.map((side) => this.#handle(of, side)));
  }

  /** Room is scarce, so the schema is named only where two nodes would look the same. */
  #caption(node) {
    const looks = (each) => `${whatItIs(each)} ${splitName(each)[1]}`;
    const hasDouble = [...this.shown].some((other) => other.node !== node && looks(other.node) === looks(node));
    return hasDouble ? whereabouts(node) : whatItIs(node);
  }

  #handle(of, side) {
    const hidden = hiddenNeighbours(this.shown, of, side).length;
    const label = `Show more ${side} of ${of.column ?? of.node.name}: ${hidden} hidden`;
    const onclick = () => this.#expand(of, [side]);
    const attributes = { class: `more ${side}`, title: label, "aria-label": label, tabindex: -1, onclick };
    return hidden > 0 && h("button", attributes, `+${hidden}`);
  }

  /** Left and right follow the edges; up and down go through the places of one rank. */
  #step(event, from) {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
    event.preventDefault();
    const side = { ArrowLeft: "upstream", ArrowRight: "downstream" }[event.key];
    if (side && !this.#near(from, side).length) this.#expand(from, [side]);
    const here = this.#box(from);
    const rise = (each) => this.#box(each).y - here.y;
    const sign = event.key === "ArrowUp" ? -1 : 1;
    const options = side
      ? this.#near(from, side)
      : [...this.shown].filter((each) => this.#box(each).x === here.x && rise(each) * sign > 0);
    const [nearest] = options.sort((a, b) => Math.abs(rise(a)) - Math.abs(rise(b)));
    if (nearest) this.#focus(nearest);
  }
}
