// Short names that still tell every node from every other.

import { present } from "./elements.js";

/** `dw.marts.revenue` has the parts dw, marts and revenue, and `lake/in/a.csv` ends with a.csv. */
function partsOf({ name, kind }) {
  const separator = name.includes("/") ? "/" : ".";
  const parts = kind === "dashboard" ? [name] : name.split(separator);
  return { parts: parts.at(-1) ? parts : [name], separator };
}

/** Give each node its `short` name, its `folder`, and the `place` and `shownEnv` that set it apart. */
export function nameNodes(nodes) {
  const byEnv = Map.groupBy(
    nodes.filter((node) => node.env),
    (node) => node.env,
  );
  const [usualEnv] = [...byEnv.keys()].sort((a, b) => byEnv.get(b).length - byEnv.get(a).length);
  for (const node of nodes) {
    const { parts, separator } = partsOf(node);
    node.short = parts.at(-1);
    node.folder = parts.slice(0, -1).join(separator);
    node.what = node.kind === "table" ? node.platform : `${node.platform} ${node.kind}`;
    node.shownEnv = node.env === usualEnv ? undefined : node.env;
    node.place = parts.at(-2);
  }
  for (const namesakes of Map.groupBy(nodes, (node) => `${node.what} ${node.short}`).values()) {
    if (namesakes.length > 1) tellApart(namesakes);
  }
}

/** Name each from the furthest part that differs. Where none does, their URNs have one. */
function tellApart(namesakes) {
  const split = namesakes.map(partsOf);
  const longest = split.reduce((most, { parts }) => Math.max(most, parts.length), 0);
  const hasCopies = namesakes.some((node) => node.env !== namesakes[0].env);
  let depth = longest;
  while (depth > 2 && new Set(split.map(({ parts }) => parts.at(-depth))).size === 1) depth--;
  namesakes.forEach((node, at) => {
    node.place = split[at].parts.slice(-depth, -1).join(split[at].separator);
    node.hasNamesake = true;
    if (hasCopies) node.shownEnv = node.env;
  });
  for (const twins of Map.groupBy(namesakes, (node) => `${node.name} ${node.env}`).values()) {
    const words = twins.map((node) => node.urn.split(/[(),]/));
    twins.forEach((node, at) => {
      node.variant = words[at].filter((word) => !words.every((own) => own.includes(word))).join(" ");
    });
  }
}

export const whereIs = (node) => present([node.place, node.shownEnv, node.variant]).join(" · ");
export const captionOf = (node) => present([node.what, whereIs(node)]).join(" · ");

/** For a sentence or a list without captions. */
export function titleOf(node) {
  const rest = present([node.shownEnv, node.variant]).join(", ");
  return `${node.hasNamesake || node.kind === "task" ? node.name : node.short}${rest && ` (${rest})`}`;
}
