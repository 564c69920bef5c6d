// The tables, tasks and dashboards of the overview, and walks among them.

import { nameNodes } from "./names.js";
import { STATE_ORDER, stateOf } from "./states.js";

export const SIDES = ["upstream", "downstream"];

/** The overview, with objects in place of positions. A new one replaces all of its fields. */
export const catalog = {};

export function loadCatalog(overview) {
  const nodes = overview.nodes.map((each, number) => ({
    owners: [],
    tags: [],
    ...each,
    number,
    key: each.urn,
    state: stateOf(each),
    upstream: [],
    downstream: [],
    mutes: [],
    atRisk: false,
  }));
  const nodesAt = (numbers = []) => numbers.map((number) => nodes[number]);
  const at = Object.fromEntries(STATE_ORDER.map((state, rank) => [state, rank]));
  for (const node of nodes) {
    node.downstream = nodesAt(node.children);
    for (const child of node.downstream) child.upstream.push(node);
  }
  for (const node of below(nodes.filter(isFailing))) node.atRisk = true;
  for (const node of nodes) node.urgency = Math.min(at[node.state], node.atRisk ? at.risk : Infinity);
  // Among those in one state, the causes come first.
  for (const cause of overview.causes ?? []) nodes[cause.node].urgency -= 0.5;
  const mutes = (overview.mutes ?? []).map((each) => ({ ...each.mute, nodes: nodesAt(each.nodes) }));
  for (const mute of mutes) mute.nodes.forEach((node) => node.mutes.push(mute));
  nameNodes(nodes);
  Object.assign(catalog, {
    at: overview.at,
    datahub: overview.datahub,
    change: overview.change,
    notices: overview.notices ?? [],
    nodes,
    mutes,
    byUrn: new Map(nodes.map((node) => [node.urn, node])),
    causes: (overview.causes ?? []).map((each) => ({ node: nodes[each.node], tables: nodesAt(each.tables) })),
  });
}

export const isFailing = (node) => node.health === "fail" || node.health === "error";
export const isOnlyAtRisk = (node) => node.atRisk && !isFailing(node);
export const byUrgency = (a, b) => a.urgency - b.urgency || a.number - b.number;

/** A task that runs in several envs leads only to the tables of the env in which a walk began. */
export function neighbours(node, side, env) {
  return node.inSeveralEnvs && env ? node[side].filter((next) => !next.env || next.env === env) : node[side];
}

/** All that `next` leads to from the starts, nearest first, each with its distance. */
export function distancesFrom(starts, next) {
  const distances = new Map();
  const visit = (from, distance) => {
    for (const each of next(from)) if (!distances.has(each)) distances.set(each, distance + 1);
  };
  for (const start of starts) visit(start, 0);
  for (const [each, distance] of distances) visit(each, distance);
  return distances;
}

/** All on one side of the node, without the node itself. */
export function reach(node, side) {
  const distances = distancesFrom([node], (each) => neighbours(each, side, node.env));
  distances.delete(node);
  return distances;
}

/** All that lies downstream of any of the nodes. */
function below(nodes) {
  const found = new Set();
  for (const [env, starts] of Map.groupBy(nodes, (node) => node.env)) {
    const own =
      starts.length === 1
        ? reach(starts[0], "downstream")
        : distancesFrom(starts, (each) => neighbours(each, "downstream", env));
    for (const each of own.keys()) found.add(each);
  }
  return found;
}

/** The causes at or above the node. */
export function causesOf(node) {
  const above = reach(node, "upstream");
  return catalog.causes.filter(
    (cause) => cause.node === node || cause.tables.some((each) => each === node || above.has(each)),
  );
}

/** What a cause's failure reaches, without the cause itself. */
export function affectedBy(cause) {
  return (cause.affected ??= [...new Set([...cause.tables, ...below(cause.tables)])].filter(
    (each) => each !== cause.node,
  ));
}

export const ownersOf = (nodes) => [...new Set(nodes.flatMap((node) => node.owners))];
