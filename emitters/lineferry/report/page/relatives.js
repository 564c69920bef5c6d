// All that is upstream or downstream of a table or column, as a list to filter and save.

import { address, remember, remembered } from "./address.js";
import { saveCsv } from "./csv.js";
import { breakable, card, choice, h, icon, inSteps, nothing, present, put, tool } from "./elements.js";
import { captionOf } from "./names.js";
import { byUrgency, isOnlyAtRisk, ownersOf, reach } from "./nodes.js";
import { STATES, pill, stateText, tallyOfStates, wordsOf } from "./states.js";
import { usesOf } from "./trail.js";
import { capitalised, count, counted, folded, tallyOfKinds } from "./words.js";

/** A step has a `node` and a `depth`, and on a column's trail perhaps a `column` and `how`. */
export function stepsOfNode(node, side) {
  return [...reach(node, side)].map(([each, depth]) => ({ node: each, depth }));
}

export function stepsOfTrail(trail, side) {
  return [...trail.steps[side]].map(([place, { depth, task }]) => {
    const how = place.uses ? `indirect: ${usesOf(place)}` : task ? `through ${task.name}` : "direct";
    return { node: place.node, column: place.column, depth, how };
  });
}

const healthOf = (node) => (node.kind === "dashboard" ? "" : wordsOf(node));

export function relativesTab(name, side, steps) {
  if (!steps.length)
    return card(side, capitalised(side), "", nothing(`Nothing is known ${side} of ${name}.`));
  steps.sort((a, b) => a.depth - b.depth || byUrgency(a.node, b.node));
  const filters = { text: "", state: "", depth: "", owner: "", ...remembered(side) };
  const nodes = [...new Set(steps.map((step) => step.node))];
  const deepest = steps.at(-1).depth;
  const [body, note] = [h("div"), h("span", { role: "status" })];
  let found;
  function show() {
    const words = folded(filters.text).split(/\s+/);
    const textOf = ({ node, column, how }) =>
      folded(
        present([node.name, column, how, captionOf(node), wordsOf(node), node.owners, node.tags]).join(" "),
      );
    found = steps.filter(
      (step) =>
        (!filters.state || step.node.state === filters.state) &&
        (!filters.depth || step.depth <= Number(filters.depth)) &&
        (!filters.owner || step.node.owners.includes(filters.owner)) &&
        (!filters.text || words.every((word) => textOf(step).includes(word))),
    );
    const columns = steps.filter((step) => step.column).length;
    const all = `${columns ? `${counted(columns, "column")} in ` : ""}${tallyOfKinds(nodes)}, up to ${counted(deepest, "step")} away`;
    put(
      note,
      found.length === steps.length
        ? all
        : `${count(found.length)} of ${count(steps.length)} match the filters`,
    );
    put(body, found.length ? stepsTable(found) : nothing("Nothing matches these filters."));
  }
  const setter = (field) => (value) => {
    filters[field] = value;
    remember(side, filters);
    show();
  };
  const picker = (field, label, any, options) => {
    const select = choice(label, [["", any], ...options], filters[field], setter(field));
    filters[field] = select.value;
    return options.length > 0 && select;
  };
  const depths = [1, 2, 3, 5, 10]
    .filter((depth) => depth < deepest)
    .map((depth) => [`${depth}`, depth === 1 ? "Direct only" : `Up to ${depth} steps`]);
  const controls = [
    h("input", {
      type: "search",
      placeholder: "Filter",
      "aria-label": `Filter what is ${side}`,
      value: filters.text,
      oninput: ({ target }) => setter("text")(target.value),
    }),
    picker(
      "state",
      "Health",
      "Any health",
      tallyOfStates(nodes).map(([state, number]) => [
        state,
        `${capitalised(STATES[state].words)} (${count(number)})`,
      ]),
    ),
    picker(
      "owner",
      "Owner",
      "Any owner",
      ownersOf(nodes)
        .sort()
        .map((owner) => [owner, owner]),
    ),
    picker("depth", "Depth", "Any depth", depths),
    tool([icon("download"), "Save as CSV"], () => saveCsv(`${name} ${side}`, csvRows(found))),
  ];
  show();
  const head = h("div", { class: "card-head" }, h("h2", {}, capitalised(side)), note);
  return h("section", { class: "card", id: side }, head, h("div", { class: "filters" }, controls), body);
}

function stepsTable(steps) {
  const hasHow = steps[0].how !== undefined;
  const row = ({ node, column, depth, how }) =>
    h(
      "tr",
      {},
      h(
        "td",
        {},
        h(
          "a",
          { href: address({ node, column }), title: node.name },
          breakable(node.short),
          column && h("code", {}, ".", breakable(column)),
        ),
        h("small", {}, breakable(captionOf(node))),
      ),
      hasHow && h("td", {}, how),
      h("td", { "data-label": "Depth" }, count(depth)),
      h(
        "td",
        {},
        node.kind !== "dashboard" && pill(node.state, wordsOf(node)),
        isOnlyAtRisk(node) && stateText("risk"),
      ),
      h("td", { "data-label": "Owner" }, node.owners.join(", ")),
    );
  const titles = present(["Name", hasHow && "How", "Depth", "Health", "Owners"]);
  const rows = h("tbody");
  return [
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          titles.map((title) => h("th", { scope: "col" }, title)),
        ),
      ),
      rows,
    ),
    inSteps(rows, steps, row, 100),
  ];
}

function csvRows(steps) {
  const titles = [
    "name",
    "column",
    "how",
    "kind",
    "platform",
    "env",
    "depth",
    "health",
    "at_risk",
    "owners",
    "urn",
  ];
  const rows = steps.map(({ node, column, how, depth }) => [
    node.name,
    column,
    how,
    node.kind,
    node.platform,
    node.env,
    depth,
    healthOf(node),
    node.atRisk ? "yes" : "no",
    node.owners.join("; "),
    node.urn,
  ]);
  return [titles, ...rows].map((row) => (steps[0]?.how ? row : row.toSpliced(1, 2)));
}
