// The graph's card: draws the places that are shown, and keeps what was expanded in the history.

import { remember, remembered } from "./address.js";
import { groupFace, placeFace } from "./cards.js";
import { h, iconTool, joined, present, put, svg, tool } from "./elements.js";
import { arrange, columnsOf } from "./layout.js";
import { SIDES, distancesFrom, isFailing } from "./nodes.js";
import { boxesOf, nodeOf, shownPlaces } from "./selection.js";
import { Viewport } from "./viewport.js";
import { count } from "./words.js";

const CARDS_OPENED_AT_ONCE = 25;

export class LineageGraph {
  #scene;
  #current;
  #state;
  #boxes = new Map();
  #edges = [];
  #title = h("h2", { id: "graph-title" });
  #note = h("span", { id: "graph-note" });
  #tools = h("div", { class: "tools" });
  #footer = h("div", { id: "graph-footer" });
  #viewport = new Viewport(() => this.#save());

  constructor() {
    const head = h("div", { class: "card-head" }, this.#title, this.#note, this.#tools);
    const onkeydown = ({ key }) => key === "Escape" && this.#enlarge(false);
    const attributes = { class: "card", id: "graph", "aria-labelledby": "graph-title", onkeydown };
    this.element = h("section", attributes, head, this.#viewport.frame, this.#footer);
  }

  /**
   * A scene has a `title`, a `root` or `all` its places, `byKey`, `near(place, side)`, `choose(place)`,
   * and perhaps `tools` and a `footer`. The element must be in the page, since cards are measured.
   */
  show(scene, current) {
    const kept = remembered("graph");
    const isKept = kept !== undefined && kept.root === scene.root?.key;
    const hadFocus = this.#viewport.frame.contains(document.activeElement);
    this.#state = isKept ? structuredClone(kept) : { root: scene.root?.key, expansions: [], opened: [] };
    [this.#scene, this.#current] = [scene, current];
    put(this.#title, scene.title);
    put(this.#footer, scene.footer);
    this.#draw();
    if (this.#state.view) this.#viewport.restore(this.#state.view);
    else this.#viewport.frameAround(this.#boxes.get(current) ?? this.#boxes.values().next().value);
    this.#save();
    if (hadFocus) this.focus();
  }

  focus(place = this.#current) {
    this.#boxes.get(place)?.button.focus({ preventScroll: true });
  }

  #save() {
    if (this.element.isConnected) remember("graph", { ...this.#state, view: this.#viewport.view });
  }

  /** Draw again after `change`, with `anchor` where it was unless new cards need the room. */
  #redraw(anchor, change) {
    const [before, known] = [this.#boxes.get(anchor), new Set(this.#boxes.keys())];
    change(this.#state);
    this.#draw();
    const after = this.#boxes.get(anchor);
    this.#viewport.shift(before.x - after.x, before.y - after.y);
    for (const [place, box] of this.#boxes) if (!known.has(place)) this.#viewport.bringIn(box);
    this.#viewport.bringIn(after);
    this.#save();
    this.focus(anchor);
  }

  #expand(place, sides) {
    this.#redraw(place, (state) => state.expansions.push(...sides.map((side) => [place.key, side, false])));
  }

  #open({ places }) {
    this.#redraw(places[0], (state) =>
      state.opened.push(...places.slice(0, CARDS_OPENED_AT_ONCE).map((place) => place.key)),
    );
  }

  #expandAll() {
    this.#state.expansions.push(...SIDES.map((side) => [this.#current.key, side, true]));
    this.#drawAnew();
  }

  #collapse() {
    Object.assign(this.#state, { expansions: [], opened: [] });
    this.#drawAnew();
  }

  #drawAnew() {
    this.#draw();
    this.#viewport.frameAround(this.#boxes.get(this.#current) ?? this.#boxes.values().next().value);
    this.#save();
    this.focus();
  }

  /** The new address keeps this graph, and the entry before it keeps the graph as it was. */
  #choose(place) {
    this.#scene.choose(place);
    if (place.column) return; // A column has a trail of its own.
    this.#current = place;
    this.#expand(place, SIDES);
  }

  #enlarge(isLarge) {
    if (this.element.classList.contains("large") === isLarge) return;
    this.element.classList.toggle("large", isLarge);
    this.#drawAnew();
  }

  #draw() {
    const { near, root } = this.#scene;
    const shown = shownPlaces(this.#scene, this.#state.expansions);
    if (this.#current) shown.add(this.#current);
    const links = [...shown].flatMap((from) =>
      near(from, "downstream")
        .filter((to) => shown.has(to))
        .map((to) => [from, to]),
    );
    const columns = columnsOf([...shown], links);
    const pinned = new Set([...this.#state.opened, root?.key, this.#current?.key]);
    const beside = new Set(this.#current ? SIDES.flatMap((side) => near(this.#current, side)) : shown);
    const boxes = [...Map.groupBy(shown, (place) => columns.get(place))].flatMap(([column, places]) =>
      boxesOf(
        places,
        column,
        (place) => pinned.has(place.key),
        (place) => beside.has(place),
      ),
    );
    this.#boxes = new Map(boxes.flatMap((box) => box.places.map((place) => [place, box])));
    const { canvas } = this.#viewport;
    put(
      canvas,
      boxes.map((box) => this.#card(box, shown)),
    );
    for (const box of boxes)
      Object.assign(box, { width: box.card.offsetWidth + 1, height: box.card.offsetHeight });
    this.#edges = this.#edgesBetween(boxes, links);
    const { width, height, outlines } = arrange(
      boxes,
      this.#edges.map((edge) => edge.ends),
    );
    for (const box of boxes) {
      Object.assign(box.card.style, {
        left: `${box.x}px`,
        top: `${Math.round(box.y - box.height / 2)}px`,
        width: `${box.width}px`,
      });
    }
    const lines = this.#edges.map((edge, at) => this.#line(edge, outlines[at]));
    canvas.prepend(svg("svg", { width, height, "aria-hidden": true }, lines));
    (this.#boxes.get(this.#current) ?? boxes[0]).button.tabIndex = 0;
    this.#viewport.hold({ width, height });
    this.#highlight(this.#boxes.get(this.#current));
    this.#showTools(
      shown,
      boxes.some((box) => box.places.length > 1),
    );
  }

  #edgesBetween(boxes, links) {
    const numbers = new Map(boxes.map((box, at) => [box, at]));
    const keyOf = (link) => link.map((place) => numbers.get(this.#boxes.get(place))).join();
    return [...Map.groupBy(links, keyOf).values()].map((same) => ({
      links: same,
      ends: same[0].map((place) => this.#boxes.get(place)),
    }));
  }

  #showTools(shown, hasGroups) {
    const { near, tools } = this.#scene;
    const current = this.#current;
    const hidden = new Set(
      SIDES.flatMap((side) =>
        current ? [...distancesFrom([current], (place) => near(place, side)).keys()] : [],
      ).filter((place) => !shown.has(place)),
    );
    const { expansions, opened } = this.#state;
    put(
      this.#note,
      joined([
        hidden.size > 0 && `${count(hidden.size)} more not shown`,
        hasGroups && "Click a stack to open it",
      ]),
    );
    put(
      this.#tools,
      tools,
      hidden.size > 0 && tool("Expand all", () => this.#expandAll()),
      (opened.length > 0 || (expansions.length > 0 && shown.size > shownPlaces(this.#scene, []).size)) &&
        tool("Collapse", () => this.#collapse()),
      iconTool("minus", "Zoom out", () => this.#viewport.zoom(0.8)),
      iconTool("plus", "Zoom in", () => this.#viewport.zoom(1.25)),
      tool("Fit", () => this.#viewport.fit()),
      iconTool("enlarge", "Fill the window, or return", () =>
        this.#enlarge(!this.element.classList.contains("large")),
      ),
    );
  }

  #line(edge, { line, head, isBackward }) {
    const spreads = ([from]) =>
      isFailing(nodeOf(from)) || nodeOf(from).atRisk || ["breaks", "blocked"].includes(from.effect);
    const isIndirect = edge.links.every((ends) => ends[1].uses || ends.some((place) => place.isGap));
    const classes = [
      "edge",
      edge.links.some(spreads) && "tainted",
      isBackward && "backward",
      isIndirect && "indirect",
    ];
    return (edge.element = svg(
      "g",
      { class: classes },
      svg("path", { d: line }),
      svg("path", { class: "solid", d: head }),
    ));
  }

  #highlight(box) {
    for (const { element, ends } of this.#edges) element.classList.toggle("near", ends.includes(box));
  }

  #card(box, shown) {
    const [place] = box.places;
    const isGroup = box.places.length > 1;
    const { classes, title, content } = isGroup ? groupFace(box.places) : placeFace(place);
    box.button = h(
      "button",
      {
        class: ["node", classes],
        title,
        tabindex: -1,
        "aria-current": place === this.#current,
        onclick: () => (isGroup ? this.#open(box) : this.#choose(place)),
        onkeydown: (event) => this.#step(event, box),
        onfocus: ({ target }) => target.matches(":focus-visible") && this.#viewport.bringIn(box),
        onpointerenter: () => this.#highlight(box),
        onpointerleave: () => this.#highlight(this.#boxes.get(this.#current)),
      },
      content,
    );
    return (box.card = h(
      "div",
      { class: "place" },
      box.button,
      !isGroup && SIDES.map((side) => this.#handle(place, side, shown)),
    ));
  }

  #handle(place, side, shown) {
    const hidden = this.#scene.near(place, side).filter((next) => !shown.has(next)).length;
    const label = `Show ${count(hidden)} more ${side} of ${place.column ?? nodeOf(place).name}`;
    const attributes = {
      class: ["more", side],
      title: label,
      "aria-label": label,
      tabindex: -1,
      onclick: () => this.#expand(place, [side]),
    };
    return hidden > 0 && h("button", attributes, `+${count(hidden)}`);
  }

  /** Left and right follow the edges; up and down go through the cards of one column. */
  #step(event, from) {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [place] = from.places;
    const side = { ArrowLeft: "upstream", ArrowRight: "downstream" }[event.key];
    const beside = side ? from.places.flatMap((each) => this.#scene.near(each, side)) : [];
    if (from.places.length === 1 && beside.some((each) => !this.#boxes.has(each)))
      this.#expand(place, [side]);
    const here = this.#boxes.get(place);
    const sign = event.key === "ArrowUp" ? -1 : 1;
    const options = side
      ? present(beside.map((each) => this.#boxes.get(each)))
      : [...this.#boxes.values()].filter((box) => box.column === here.column && (box.y - here.y) * sign > 0);
    const [nearest] = options.sort((a, b) => Math.abs(a.y - here.y) - Math.abs(b.y - here.y));
    if (nearest) this.focus(nearest.places[0]);
  }
}
