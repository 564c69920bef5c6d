// Lays a graph out in columns, from left to right.
//
// No edge can pass behind a card: it bends only in the gutters between columns, and crosses a
// column in a lane that is set aside for it. The long edges of one source share their lanes.

import { present } from "./elements.js";

const CARD_GAP = 12;
const LANE_GAP = 7;
const SORTING_SWEEPS = 6;
const SETTLING_SWEEPS = 6;
const BACKWARD_OFFSET = 11;

/** The items so that each comes before what it leads to, except in a circle. */
function inFlowOrder(items, next) {
  const hasParent = new Set(items.flatMap(next));
  const [seen, finished] = [new Set(), []];
  for (const start of [...items.filter((item) => !hasParent.has(item)), ...items]) {
    if (seen.has(start)) continue;
    seen.add(start);
    const path = [[start, next(start).values()]];
    while (path.length) {
      const { value, done } = path.at(-1)[1].next();
      if (done) finished.push(path.pop()[0]);
      else if (!seen.has(value)) {
        seen.add(value);
        path.push([value, next(value).values()]);
      }
    }
  }
  return finished.reverse();
}

/** The column of each item. `edges` are pairs of items, and the two of a pair never share one. */
export function columnsOf(items, edges) {
  const from = Map.groupBy(edges, ([source]) => source);
  const order = inFlowOrder(items, (item) => (from.get(item) ?? []).map(([, target]) => target));
  const position = new Map(order.map((item, at) => [item, at]));
  const forward = edges.map(([a, b]) => (position.get(a) < position.get(b) ? [a, b] : [b, a]));
  const [into, outOf] = [1, 0].map((end) => Map.groupBy(forward, (edge) => edge[end]));
  const columns = new Map();
  for (const item of order) {
    columns.set(
      item,
      (into.get(item) ?? []).reduce((last, [a]) => Math.max(last, columns.get(a) + 1), 0),
    );
  }
  // An item moves up to its readers wherever that shortens the edges.
  for (const item of order.reverse()) {
    const readers = outOf.get(item) ?? [];
    if (readers.length <= (into.get(item)?.length ?? 0)) continue;
    columns.set(
      item,
      readers.reduce((first, [, b]) => Math.min(first, columns.get(b) - 1), Infinity),
    );
  }
  return columns;
}

/**
 * Give each box, which has a `column`, a `width` and a `height`, the `x` of its left side and the
 * `y` of its middle. Return the size of the whole, and the outline of each edge.
 */
export function arrange(boxes, edges) {
  const columns = [];
  const add = (slot) =>
    (columns[slot.column] ??= []).push(Object.assign(slot, { y: 0, left: new Set(), right: new Set() }));
  boxes.forEach(add);
  const routes = edges.map(([source, target]) => routeOf(source, target, add));
  const filled = present(columns.map((slots) => ({ slots })));
  placeVertically(filled.map(({ slots }) => slots));
  const width = placeHorizontally(filled.map(({ slots }) => slots));
  const slots = filled.flatMap((column) => column.slots);
  const top = slots.reduce((least, slot) => Math.min(least, slot.y - slot.height / 2), Infinity);
  for (const slot of slots) slot.y -= top;
  const height = slots.reduce((most, slot) => Math.max(most, slot.y + slot.height / 2), 0);
  return { width, height, outlines: routes.map(outlineOf) };
}

/** The slots that an edge passes, from left to right. */
function routeOf(source, target, add) {
  const isBackward = source.column > target.column;
  const [first, last] = isBackward ? [target, source] : [source, target];
  const slots = [first];
  for (let column = first.column + 1; column < last.column; column++) {
    source.lanes ??= [];
    if (!source.lanes[column]) add((source.lanes[column] = { column, width: 0, height: 0 }));
    slots.push(source.lanes[column]);
  }
  slots.push(last);
  slots.slice(1).forEach((slot, at) => {
    slot.left.add(slots[at]);
    slots[at].right.add(slot);
  });
  return { slots, isBackward };
}

function placeVertically(columns) {
  columns.forEach((slots) => stack(slots, () => 0));
  const drawnTo = (slot, ...sides) => {
    const near = sides.flatMap((side) => [...slot[side]]);
    return near.length ? near.reduce((sum, { y }) => sum + y, 0) / near.length : slot.y;
  };
  for (let sweep = 0; sweep < SORTING_SWEEPS + SETTLING_SWEEPS; sweep++) {
    const sides = sweep < SORTING_SWEEPS ? [sweep % 2 ? "right" : "left"] : ["left", "right"];
    for (const slots of sweep % 2 ? columns.toReversed() : columns) {
      for (const slot of slots) slot.wanted = drawnTo(slot, ...sides);
      slots.sort((a, b) => a.wanted - b.wanted);
      stack(slots, (slot) => slot.wanted);
    }
  }
}

/** Put the slots below one another, each as near as can be to where it is wanted. */
function stack(slots, wanted) {
  const runs = [];
  let offset = 0;
  slots.forEach((slot, at) => {
    const above = slots[at - 1];
    if (above)
      offset += (above.height + slot.height) / 2 + (above.height || slot.height ? CARD_GAP : LANE_GAP);
    slot.offset = offset;
    // Slots that would overlap become one run, which lies at the mean of their wishes.
    const run = { size: 1, sum: wanted(slot) - offset };
    while (runs.length && runs.at(-1).sum / runs.at(-1).size >= run.sum / run.size) {
      const { size, sum } = runs.pop();
      Object.assign(run, { size: run.size + size, sum: run.sum + sum });
    }
    runs.push(run);
  });
  let at = 0;
  for (const { size, sum } of runs) {
    for (const end = at + size; at < end; at++) slots[at].y = sum / size + slots[at].offset;
  }
}

/** A gutter is as wide as its steepest edge needs. Return the width of the whole. */
function placeHorizontally(columns) {
  let [x, end] = [0, 0];
  for (const slots of columns) {
    const width = slots.reduce((most, slot) => Math.max(most, slot.width), 0);
    let rise = 0;
    for (const slot of slots) {
      Object.assign(slot, { x, width });
      for (const next of slot.right) rise = Math.max(rise, Math.abs(next.y - slot.y));
    }
    end = x + width;
    x = end + Math.round(Math.min(30 + rise / 4, 130));
  }
  return end;
}

/** An edge against the flow runs a little lower, so that the one beside it does not hide it. */
function outlineOf({ slots, isBackward }) {
  const level = (slot) => (slot.y + (isBackward && slot.height ? BACKWARD_OFFSET : 0)).toFixed(1);
  const [first, last] = [slots[0], slots.at(-1)];
  let line = `M${first.x + first.width},${level(first)}`;
  slots.slice(1).forEach((slot, at) => {
    const from = slots[at];
    const middle = (from.x + from.width + slot.x) / 2;
    line += `C${middle},${level(from)} ${middle},${level(slot)} ${slot.x - 6},${level(slot)}`;
    line += `H${slot === last ? slot.x : slot.x + slot.width}`;
  });
  const head = isBackward
    ? `M${first.x + first.width},${level(first)}l7,-3.5v7z`
    : `M${last.x},${level(last)}l-7,-3.5v7z`;
  return { line, head, isBackward };
}
