// Follows a column up and down, by the rules of `lineferry upstream --column` and its sibling.

import { present } from "./elements.js";
import { SIDES, catalog, neighbours } from "./nodes.js";
import { source } from "./source.js";

const ALL_COLUMNS = "*";
export const sameColumn = (a, b) => a.toLowerCase() === b.toLowerCase();

/**
 * A place is a column, a table whose rows a column decides, a task that carries a column, or a
 * neighbour without column lineage. Each knows its neighbours, so the graph draws it like a node.
 */
export class Trail {
  /** For each side, what the command line lists: each place with its depth and its task. */
  steps = { upstream: new Map(), downstream: new Map() };
  /** The neighbours without column lineage, through which the column may pass. */
  untraced = new Set();
  /** The models on or beside the trail whose SQL was traced only in part. */
  incomplete = new Set();
  places = new Map();
  #links = new Map();

  static async follow(node, column) {
    const trail = new Trail();
    trail.start = trail.#place(node, { column });
    await Promise.all(SIDES.map((side) => trail.#walk(side)));
    return trail;
  }

  #place(node, fields, name = fields.column?.toLowerCase() ?? "") {
    const key = `${node.urn} ${name}`;
    if (!this.places.has(key)) this.places.set(key, { key, node, upstream: [], downstream: [], ...fields });
    return this.places.get(key);
  }

  #connect(near, far, side) {
    const [from, to] = side === "downstream" ? [near, far] : [far, near];
    if (from === to || from.downstream.includes(to)) return;
    from.downstream.push(to);
    to.upstream.push(from);
  }

  async #load(nodes) {
    const missing = [...new Set(present(nodes))].filter((node) => !this.#links.has(node));
    const records = await source.records("links", missing);
    missing.forEach((node, at) =>
      this.#links.set(node, { sources: [], targets: [], decides: [], untraced: [], ...records[at] }),
    );
  }

  async #walk(side) {
    const steps = this.steps[side];
    let frontier = [this.start];
    for (let depth = 1; frontier.length; depth++) {
      const tables = frontier.filter((place) => place.column).map((place) => place.node);
      await this.#load([tables, side === "downstream" && tables.map((node) => node.downstream)]);
      if (side === "downstream") await this.#load(tables.map((node) => this.#targets(node)));
      const expanded = frontier;
      frontier = [];
      for (const place of expanded) {
        for (const { next, task } of side === "upstream" ? this.#above(place) : this.#below(place)) {
          const filled = side === "upstream" ? place : next;
          const carrier = task && this.#place(task, {}, `carries ${filled.key}`);
          if (carrier) this.#connect(place, carrier, side);
          this.#connect(carrier || place, next, side);
          if (next === this.start || steps.has(next)) continue;
          steps.set(next, { depth, task });
          frontier.push(next);
        }
      }
    }
  }

  #targets(node) {
    return present(this.#links.get(node).targets.map((urn) => catalog.byUrn.get(urn)));
  }

  *#above(place) {
    const { node, column } = place;
    const { sources, untraced } = this.#links.get(node);
    let endsHere = true;
    for (const [urn, task, pairs] of sources) {
      const from = catalog.byUrn.get(urn);
      for (const [read, made] of from ? pairs : []) {
        if (!sameColumn(made, column)) continue;
        endsHere &&= from === node;
        yield { next: this.#place(from, { column: read }), task: catalog.byUrn.get(task) };
      }
    }
    const isPartial = untraced.includes(column.toLowerCase()) || (untraced.includes(ALL_COLUMNS) && endsHere);
    if (isPartial) this.incomplete.add(node);
    const traced = new Set(sources.flatMap(([urn, task]) => [urn, task]));
    for (const parent of node.upstream) {
      if (isPartial || !traced.has(parent.urn)) this.#gap(place, parent, "upstream");
    }
  }

  *#below(place) {
    const { node, column } = place;
    if (!column) {
      for (const reader of neighbours(node, "downstream", this.start.node.env))
        yield { next: this.#decided(reader, "rows") };
      return;
    }
    const traced = new Set();
    for (const target of this.#targets(node)) {
      for (const [urn, task, pairs] of this.#links.get(target).sources) {
        if (urn !== node.urn) continue;
        traced.add(target.urn).add(task);
        for (const [read, made] of pairs) {
          if (sameColumn(read, column))
            yield { next: this.#place(target, { column: made }), task: catalog.byUrn.get(task) };
        }
      }
    }
    for (const [urn, pairs] of this.#links.get(node).decides) {
      traced.add(urn);
      for (const [name, use] of catalog.byUrn.has(urn) ? pairs : []) {
        if (name === ALL_COLUMNS || sameColumn(name, column))
          yield { next: this.#decided(catalog.byUrn.get(urn), use) };
      }
    }
    for (const reader of node.downstream) {
      // Any untraced column of a reader may be made from this one.
      const isPartial = this.#links.get(reader).untraced.length > 0;
      if (isPartial) this.incomplete.add(reader);
      if (isPartial || !traced.has(reader.urn)) this.#gap(place, reader, "downstream");
    }
  }

  #decided(node, use) {
    const place = this.#place(node, { uses: new Set() });
    place.uses.add(use);
    return place;
  }

  #gap(place, node, side) {
    this.untraced.add(node);
    this.#connect(place, this.#place(node, { isGap: true }, `gap ${side}`), side);
  }
}

/** How a column decides the rows of a place. That it inherits rows matters only on its own. */
export function usesOf({ uses }) {
  const own = [...uses].filter((use) => use !== "rows");
  return own.join(", ") || "rows";
}
