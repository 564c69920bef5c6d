// The view of `impact --html`: all that a change reaches, with the chosen node's part in it.

import { goWithGraph, nodeLink } from "./address.js";
import { breakable, card, h, joined, present, steppedList } from "./elements.js";
import { eventLine, message } from "./events.js";
import { fact } from "./heading.js";
import { catalog, ownersOf } from "./nodes.js";
import { notice } from "./notices.js";
import { stateBar, wordsOf } from "./states.js";
import { capitalised, counted, listOf, someOf, tallyOfKinds } from "./words.js";

const EFFECT_MEANINGS = {
  breaks: "Will not build or run",
  blocked: "Waits on something that breaks",
  unknown: "Could not be analysed, so it counts as changed",
  changes: "May have other values, types or rows",
  grows: "Only gains columns, or is new",
};

export function changeView(node) {
  const { nodes, change } = catalog;
  const affected = nodes.filter((each) => each.effect);
  const checks = nodes.flatMap((each) => each.checks ?? []);
  const reached = listOf(
    present([tallyOfKinds(affected).split(/, | and /), checks.length > 0 && counted(checks.length, "check")]),
  );
  const heading = h(
    "section",
    { id: "heading", class: "front" },
    h("h1", {}, reached ? `This change reaches ${reached}` : "No model is affected"),
    h(
      "p",
      { class: "facts" },
      fact("Project", change.project),
      fact("Owners", someOf(ownersOf(affected), 12)),
    ),
    affected.length > 0 && stateBar(affected),
    change.notices.map((text) => notice("warn", text)),
  );
  const scene = {
    title: "What it reaches",
    all: nodes,
    byKey: catalog.byUrn,
    near: (place, side) => place[side],
    choose: (place) => goWithGraph({ node: place }),
  };
  const groups = Object.entries(EFFECT_MEANINGS).map(([effect, meaning]) => {
    const own = [...affected, ...checks].filter((each) => each.effect === effect);
    return (
      own.length > 0 &&
      card(effect, capitalised(effect), meaning, steppedList({ class: "rows" }, own, effectLine, 20))
    );
  });
  return {
    target: node && { node },
    title: `Impact on ${change.project}`,
    above: heading,
    scene: nodes.length > 0 && scene,
    current: node,
    below: h(
      "div",
      { class: "stack" },
      node && chosenCard(node),
      groups,
      change.selector &&
        card("selector", "To build it", "A selector for dbt build --select", h("pre", {}, change.selector)),
    ),
  };
}

/** For a node, or for a check. */
function effectLine(each) {
  const name = each.short ? nodeLink(each) : h("b", {}, breakable(each.name));
  const facts = [each.short ? each.what : `${each.tool} check`, someOf(each.owners, 3)];
  return eventLine(each.effect, null, [name, " ", h("small", {}, joined(facts))], message(each.because));
}

function chosenCard(node) {
  const columns = Object.entries(node.columns ?? {}).filter(([, names]) => names.length);
  const columnLine = ([how, names]) =>
    h("li", {}, h("small", {}, `${capitalised(how)} columns `), h("code", {}, names.join(", ")));
  const lines = [
    node.effect && effectLine(node),
    columns.map(columnLine),
    (node.checks ?? []).map(effectLine),
  ];
  return card("chosen", breakable(node.name), wordsOf(node), h("ul", { class: "rows" }, lines));
}
