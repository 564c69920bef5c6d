// The view of one table, task, dashboard or column: its heading, its graph and its tabs.

import { address, goWithGraph, nodeLink, remember, remembered, someLinks } from "./address.js";
import { columnsTab } from "./columns.js";
import { breakable, card, h, joined, present } from "./elements.js";
import { eventLine } from "./events.js";
import { nodeHeading } from "./heading.js";
import { healthTab } from "./health.js";
import { captionOf } from "./names.js";
import { SIDES, catalog, neighbours } from "./nodes.js";
import { notice } from "./notices.js";
import { relativesTab, stepsOfNode, stepsOfTrail } from "./relatives.js";
import { search } from "./search.js";
import { recordOf } from "./source.js";
import { timelineTab } from "./timeline.js";
import { Trail, sameColumn } from "./trail.js";
import { capitalised, count, when } from "./words.js";

/** Load all that the view needs. `wanted` is the address. */
export async function nodeView(node, wanted) {
  const loading = (of) => Promise.all(["schemas", "details", "code"].map((part) => recordOf(part, of)));
  const own = await loading(node);
  const [ownSchema] = own;
  const column =
    wanted.column &&
    ownSchema.columns?.find(([name]) => name === wanted.column || sameColumn(name, wanted.column));
  const trail = column && (await Trail.follow(node, column[0]));
  const stop = trail && stopOn(trail, wanted.at);
  const subject = stop ? stop.node : node;
  const [schema, details, { sql }] = stop ? await loading(subject) : own;
  const target = { node, column: column?.[0], at: stop?.node };
  const ownColumn = stop ? undefined : column || undefined;
  const tabs = tabsOf(subject, schema, details, sql, ownColumn && trail);
  const usual = ownColumn ? "columns" : "health";
  const tab = tabs.has(wanted.tab) ? wanted.tab : usual;
  const isGone = wanted.column && !column;
  return {
    target,
    title: present([subject.name, ownColumn?.[0]]).join("."),
    above: [
      isGone &&
        h(
          "div",
          { id: "gone" },
          notice(
            "warn",
            `${node.name} has no column “${wanted.column}”. It may have been renamed or removed. This is the whole table.`,
          ),
        ),
      nodeHeading(subject, schema, details, ownColumn),
    ],
    scene: trail ? trailScene(trail, wanted.tab) : nodeScene(node, wanted.tab),
    current: trail ? stop || trail.start : node,
    below: [
      tabBar(tabs, tab, (name) => ({ ...target, tab: name === usual ? undefined : name })),
      h("div", { id: "tab", class: "stack" }, await tabs.get(tab).draw()),
      h("p", { class: "urn" }, subject.urn),
    ],
  };
}

/** The place of a task, or of a table without a column, on the trail. */
function stopOn(trail, urn) {
  const stops = [...trail.places.values()].filter((place) => place.node.urn === urn && !place.column);
  return stops.find((place) => place.key === remembered("stop")) ?? stops[0];
}

function tabsOf(node, schema, details, sql, trail) {
  const tabs = new Map();
  const add = (name, words, number, draw) => tabs.set(name, { words, number, draw });
  const column = trail?.start.column;
  add("health", "Health", undefined, () => healthTab(node, details));
  if (node.kind === "table")
    add("columns", "Columns", schema.columns?.length ?? 0, () => columnsTab(node, schema, column));
  for (const side of SIDES) {
    const steps = trail ? stepsOfTrail(trail, side) : stepsOfNode(node, side);
    add(side, capitalised(side), steps.length, () =>
      relativesTab(present([node.short, column]).join("."), side, steps),
    );
  }
  add("timeline", "Timeline", undefined, () => timelineTab(node, details));
  if (sql)
    add("sql", "SQL", undefined, () =>
      card("sql", "SQL", "As written in the model", h("pre", { tabindex: 0 }, sql)),
    );
  return tabs;
}

function tabBar(tabs, current, targetOf) {
  const link = ([name, { words, number }]) => {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      goWithGraph(targetOf(name), { replace: true });
    };
    return h(
      "a",
      { id: `tab-${name}`, href: address(targetOf(name)), "aria-current": name === current, onclick },
      words,
      number !== undefined && [" ", h("span", {}, count(number))],
    );
  };
  return h("div", { id: "tabs", role: "navigation", "aria-label": "Details" }, [...tabs].map(link));
}

/** After a click in the graph it keeps its root, and so its shape. */
function nodeScene(node, tab) {
  const root = catalog.byUrn.get(remembered("graph")?.root) ?? node;
  return {
    title: "Lineage",
    root,
    byKey: catalog.byUrn,
    near: (place, side) => neighbours(place, side, root.env),
    choose: (place) => goWithGraph({ node: place, tab }),
  };
}

function trailScene(trail, tab) {
  const { node, column } = trail.start;
  function choose(place) {
    goWithGraph(
      place.column ? { node: place.node, column: place.column, tab } : { node, column, at: place.node },
    );
    remember("stop", place.key);
  }
  return {
    title: "Column lineage",
    root: trail.start,
    byKey: trail.places,
    choose,
    near: (place, side) => place[side],
    tools: h("a", { class: "tool", href: address({ node }) }, "Back to tables"),
    footer: gapsOf(trail),
  };
}

function gapsOf({ untraced, incomplete }) {
  const others = [...untraced].filter((node) => !incomplete.has(node));
  const sentences = present([
    incomplete.size > 0 &&
      h("span", {}, "The SQL of ", someLinks([...incomplete], 8), " was traced only in part."),
    others.length > 0 &&
      h(
        "span",
        {},
        "The column may pass through ",
        someLinks(others, 8),
        ", where no column lineage is known.",
      ),
  ]);
  return (
    sentences.length > 0 &&
    notice("warn", h("b", {}, "This trail may be incomplete. "), joined(sentences, " "))
  );
}

/** For an address whose node is not in the catalog. */
export function missingView(urn) {
  const name = /,([^,]*),[A-Z_]+\)$/.exec(urn)?.[1] ?? /([^,:]*?)\)*$/.exec(urn)[1];
  const similar = search(catalog.nodes, name.split(/[./]/).at(-1) || urn)
    .filter((hit) => !hit.column)
    .slice(0, 5);
  const row = ({ node }) =>
    eventLine(node.state, null, [nodeLink(node, node.short), " ", h("small", {}, captionOf(node))]);
  return [
    h(
      "div",
      { class: "empty", id: "gone" },
      h("h1", {}, breakable(name || urn), " is not here"),
      h("p", {}, `It was not known on ${when(catalog.at)}. It may have been renamed or retired.`),
      h("p", { class: "urn" }, urn),
      h("a", { class: "tool", href: "#" }, "Go to the front view"),
    ),
    similar.length > 0 &&
      card("similar", "With a similar name", "", h("ul", { class: "rows" }, similar.map(row))),
  ];
}
