// What a card of the graph says.

import { breakable, h, joined, present } from "./elements.js";
import { whereIs } from "./names.js";
import { nodeOf } from "./selection.js";
import { STATES, mark, stateBar, stateText, tallyOfStates, toneOf, wordsOf } from "./states.js";
import { usesOf } from "./trail.js";
import { count, counted, someOf, tallyOfKinds } from "./words.js";

export function placeFace(place) {
  const node = nodeOf(place);
  const state = place.isGap ? "untraced" : node.state;
  const words = node.kind !== "dashboard" && stateText(state, wordsOf(node));
  const note = place.isGap ? "No column lineage" : place.uses && `Indirect: ${usesOf(place)}`;
  const where = node.hasNamesake ? whereIs(node) : node.shownEnv;
  const lines = [
    place.column && breakable(node.short),
    where && breakable(where),
    !place.column && (note || joined([words, node.what])),
  ];
  return {
    classes: [toneOf(state), `is-${place.column ? "column" : node.kind}`, note && "is-indirect"],
    title: `${node.name}${place.column ? ` · ${place.column}` : ""} (${wordsOf(node)})`,
    content: [
      mark(state),
      h("b", {}, breakable(place.column ?? node.short)),
      lines.map((line) => line && h("small", {}, line)),
    ],
  };
}

export function groupFace(places) {
  const nodes = places.map(nodeOf);
  const folders = new Set(nodes.map((node) => node.folder));
  const where =
    folders.size > 1
      ? `in ${count(folders.size)} places`
      : present([nodes[0].place || nodes[0].what, nodes[0].shownEnv]).join(" · ");
  const columns = places.filter((place) => place.column).length;
  const kinds = present([
    columns > 0 && counted(columns, "column"),
    tallyOfKinds(places.filter((place) => !place.column).map(nodeOf)),
  ]);
  const [[worst, number]] = tallyOfStates(nodes);
  return {
    classes: ["tone-plain", "is-group"],
    title: `Show ${someOf(
      nodes.map((node) => node.short),
      6,
    )}`,
    content: [
      h("b", {}, kinds.join(", ")),
      h(
        "small",
        {},
        joined([
          worst !== "dashboard" && stateText(worst, `${count(number)} ${STATES[worst].words}`),
          h("span", {}, breakable(where)),
        ]),
      ),
      stateBar(nodes),
    ],
  };
}
