// Ranks nodes and columns for a query. Each word has a cost where it is found, and the cheapest hit is first.

import { present } from "./elements.js";
import { byUrgency, catalog } from "./nodes.js";
import { folded } from "./words.js";

const NOT_FOUND = Infinity;
const COLUMNS_OF_A_NODE = 3;

/** The node's own words, folded once. */
function wordsOfNode(node) {
  return (node.words ??= {
    short: folded(node.short),
    name: folded(node.name),
    labels: [...node.owners, ...node.tags].map(folded),
    place: present([node.platform, node.kind, node.env]).map(folded),
  });
}

/** Take the columns and descriptions, which arrive later than the names. */
export function learnSchemas(nodes, schemas) {
  nodes.forEach((node, at) => {
    const { description = "", columns = [] } = schemas[at];
    const text = columns.map(([name, , about, tags]) => `${name}\n${about}\n${tags}`).join("\n");
    node.described = { description: folded(description), columns, text: folded(text) };
  });
}

function costInNode(node, word) {
  const { short, name, labels, place } = wordsOfNode(node);
  if (name.includes(word)) {
    if (name === word || name.endsWith(`.${word}`) || name.endsWith(`/${word}`)) return 0;
    return short.startsWith(word) ? 3 : short.includes(word) ? 4 : 7;
  }
  if (labels.includes(word)) return 2;
  if (labels.some((label) => label.includes(word))) return 7;
  if (place.includes(word)) return 8;
  return node.described?.description.includes(word) ? 9 : NOT_FOUND;
}

function costInColumn(column, word) {
  const [name, , about, tags] = column;
  column.words ??= { name: folded(name), about: about && folded(about), tags: tags.map(folded) };
  const own = column.words;
  if (own.name.includes(word)) return own.name === word ? 1 : own.name.startsWith(word) ? 5 : 6;
  if (own.tags.some((tag) => tag.includes(word))) return own.tags.includes(word) ? 2 : 7;
  return own.about.includes(word) ? 10 : NOT_FOUND;
}

/** The ways to read a query: as one name, as words, and as a table and a column, which may hold spaces. */
function readingsOf(query) {
  const words = query.split(/\s+/);
  const halves = [...query.matchAll(/[.\s]+/g)]
    .slice(-8)
    .map(({ index, 0: gap }) => [query.slice(0, index), query.slice(index + gap.length)]);
  const readings = [[query], words, ...halves.map(present)].filter((reading) => reading.length);
  return [...new Map(readings.map((reading) => [reading.join("\n"), reading])).values()];
}

const total = (costs) => costs.reduce((sum, cost) => sum + cost, 0);

/** The node, if it has all the words, and those of its columns that have some of them better. */
function hitsIn(node, readings) {
  let own = NOT_FOUND;
  const columns = new Map();
  for (const words of readings) {
    const costs = words.map((word) => costInNode(node, word));
    own = Math.min(own, total(costs));
    const inColumns = words.map((word) => node.described?.text.includes(word));
    if (!inColumns.includes(true) || words.some((_, at) => costs[at] === NOT_FOUND && !inColumns[at]))
      continue;
    for (const column of node.described.columns) {
      const cost = total(words.map((word, at) => Math.min(costs[at], costInColumn(column, word))));
      if (cost < (columns.get(column[0]) ?? NOT_FOUND)) columns.set(column[0], cost);
    }
  }
  const better = [...columns]
    .filter(([, cost]) => cost < own)
    .sort((a, b) => a[1] - b[1] || a[0].length - b[0].length);
  const hits = better.slice(0, COLUMNS_OF_A_NODE).map(([column, cost]) => ({ node, column, cost }));
  return own === NOT_FOUND ? hits : [...hits, { node, cost: own }];
}

export function search(nodes, text) {
  if (catalog.byUrn.has(text.trim()))
    return nodes.filter((node) => node.urn === text.trim()).map((node) => ({ node }));
  const readings = readingsOf(folded(text).trim());
  const length = (hit) => (hit.column ?? hit.node.short).length;
  const hits = nodes.flatMap((node) => hitsIn(node, readings));
  return hits.sort((a, b) => a.cost - b.cost || length(a) - length(b) || byUrgency(a.node, b.node));
}
