// What the graph can show. A place is a node, or a column of one, and knows its neighbours.

const SIDES = ["upstream", "downstream"];
const FIRST_PLACES_A_SIDE = 12;
const FIRST_NEIGHBOURS = 6;
const MORE_NEIGHBOURS = 10;

const places = new Map();

/** The one object for each key, so that places can be compared and kept in sets. */
function place(key, fields, findNeighbours) {
  if (!places.has(key)) {
    const found = {};
    const neighbours = (side) => (found[side] ??= [...new Set(findNeighbours(side))]);
    places.set(key, { id: `place-${places.size}`, ...fields, neighbours });
  }
  return places.get(key);
}

// The index has the worst tables first, so they are the first to be shown.
const byNumber = (a, b) => a.number - b.number;

function nodePlace(node) {
  return place(`${node.number}`, { node }, (side) => [...node[side]].sort(byNumber).map(nodePlace));
}

const sameColumn = (a, b) => a.toLowerCase() === b.toLowerCase();

/** Every edge between columns that ends in the node. */
function edgesInto(node) {
  return (node.columnEdges ??= columnLineageOf(node.number).sources.flatMap(([source, task, pairs]) =>
    pairs.map(([to, from]) => ({ source: nodes[source], from, task: nodes[task], target: node, to })),
  ));
}

function edgesOutOf(node) {
  return columnLineageOf(node.number).targets.flatMap((target) =>
    edgesInto(nodes[target]).filter((edge) => edge.source === node),
  );
}

function columnPlace(node, column) {
  return place(`${node.number} ${column.toLowerCase()}`, { node, column }, (side) =>
    side === "upstream"
      ? edgesInto(node)
          .filter((edge) => sameColumn(edge.to, column))
          .map((edge) => (edge.task ? carrierPlace(edge) : columnPlace(edge.source, edge.from)))
      : edgesOutOf(node)
          .filter((edge) => sameColumn(edge.from, column))
          .map((edge) => (edge.task ? carrierPlace(edge) : columnPlace(edge.target, edge.to)))
          .concat(decidedBy(node, column)),
  );
}

/** Each reader, with pairs of a column of the node and the way in which it decides rows there. */
const indirectUses = (node) => columnLineageOf(node.number).decides ?? [];

function decidedBy(node, column) {
  return indirectUses(node).flatMap(([reader, pairs]) => {
    const uses = pairs.filter(([name]) => name === "*" || sameColumn(name, column)).map(([, use]) => use);
    return uses.length ? [rowsPlace(nodes[reader], [...new Set(uses)].join(", "))] : [];
  });
}

/** A node, as far as a column decides its rows, or those of a table that it is made from. */
function rowsPlace(node, use) {
  return place(`${node.number}:${use}`, { node, use }, (side) =>
    side === "downstream" ? [...node.downstream].sort(byNumber).map((next) => rowsPlace(next, "rows")) : [],
  );
}

/** A task, as far as it fills one column. */
function carrierPlace({ task, target, to }) {
  return place(`${task.number}>${target.number} ${to.toLowerCase()}`, { node: task }, (side) =>
    side === "downstream"
      ? [columnPlace(target, to)]
      : edgesInto(target)
          .filter((edge) => edge.task === task && sameColumn(edge.to, to))
          .map((edge) => columnPlace(edge.source, edge.from)),
  );
}

/** The nearest places on both sides: few enough to read, however large the graph. */
function surroundings(start) {
  const shown = new Set([start]);
  for (const side of SIDES) {
    const reached = new Set([start]);
    for (const each of reached) {
      const fresh = each.neighbours(side).filter((next) => !reached.has(next));
      const room = Math.min(FIRST_NEIGHBOURS, FIRST_PLACES_A_SIDE + 1 - reached.size);
      fresh.slice(0, room).forEach((next) => reached.add(next));
      shown.add(each);
    }
  }
  return shown;
}

const hiddenNeighbours = (shown, of, side) => of.neighbours(side).filter((next) => !shown.has(next));

function reveal(shown, of, side) {
  hiddenNeighbours(shown, of, side).slice(0, MORE_NEIGHBOURS).forEach((next) => shown.add(next));
}
