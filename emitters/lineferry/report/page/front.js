// The front view: what is wrong now, grouped by cause.

import { nodeLink, remember, remembered, someLinks } from "./address.js";
import { causeList } from "./causes.js";
import { card, choice, h, joined, present, put } from "./elements.js";
import { eventLine, muteLine } from "./events.js";
import { isCountedAs } from "./finder.js";
import { captionOf } from "./names.js";
import { affectedBy, byUrgency, catalog, isFailing, ownersOf } from "./nodes.js";
import { guarded, notice } from "./notices.js";
import { stateBar, stateOfRun, stateText } from "./states.js";
import { count, counted, tallyOfKinds } from "./words.js";

const CAUSES_AT_FIRST = 8;
const DOUBTS = {
  warn: "A check warns",
  silent: "A check has stopped reporting",
  skipped: "The last check or run was skipped",
  retrying: "A try failed, and is to be repeated",
  unfinished: "The last run has not ended",
  unrun: "A check has never run",
};

export async function frontView() {
  const tables = catalog.nodes.filter((node) => node.kind === "table");
  if (!catalog.nodes.length) {
    return h(
      "div",
      { class: "empty" },
      h("h1", {}, "Nothing is recorded yet"),
      h("p", {}, "Tables appear here after the first ", h("code", {}, "lineferry ingest"), "."),
    );
  }
  const body = h("div", { class: "stack" });
  const owners = ownersOf(catalog.nodes).sort();
  let latest;
  async function showOf(owner) {
    latest = owner;
    const content = await troubleOf(owner);
    if (owner === latest) put(body, content);
  }
  const options = [["", "All owners"], ...owners.map((owner) => [owner, owner])];
  const picker = choice("Owner", options, remembered("owner"), (owner) => {
    remember("owner", owner);
    guarded(() => showOf(owner));
  });
  await showOf(picker.value);
  return [
    h(
      "section",
      { id: "heading", class: "front" },
      h("div", { class: "title" }, h("h1", {}, headline()), owners.length > 1 && picker),
      h("p", { class: "facts" }, summary(tables)),
      stateBar(tables),
    ),
    body,
  ];
}

function headline() {
  const { causes, nodes } = catalog;
  if (!causes.length) return "Nothing is failing";
  const failing = nodes.filter((node) => isFailing(node) || node.state === "failed");
  const from = causes.length < failing.length ? `, from ${counted(causes.length, "cause")}` : "";
  return `${tallyOfKinds(failing)} ${failing.length === 1 ? "is" : "are"} failing${from}`;
}

function summary(tables) {
  const inState = (state) => tables.filter((node) => node.state === state).length;
  const atRisk = catalog.nodes.filter((node) => isCountedAs(node, "risk"));
  const risk =
    atRisk.length > 0 && `Downstream, ${tallyOfKinds(atRisk)} ${atRisk.length === 1 ? "is" : "are"} at risk.`;
  const unchecked = inState("unchecked") > 0 ? `, and no tool checks ${count(inState("unchecked"))}` : "";
  return present([
    risk,
    `The checks of ${count(inState("pass"))} of ${counted(tables.length, "table")} all pass${unchecked}.`,
  ]).join(" ");
}

/** With an owner, only what they own or what reaches something of theirs. */
async function troubleOf(owner) {
  const isTheirs = (node) => !owner || node.owners.includes(owner);
  const causes = catalog.causes.filter((cause) => isTheirs(cause.node) || affectedBy(cause).some(isTheirs));
  causes.sort((a, b) => affectedBy(b).length - affectedBy(a).length || byUrgency(a.node, b.node));
  const mutes = catalog.mutes.filter((mute) => !owner || mute.nodes.some(isTheirs));
  const muteLines = mutes.map((mute) => h("li", {}, muteLine(mute, true)));
  return [
    causes.length > 0 && (await causeList(causes, null, CAUSES_AT_FIRST)),
    owner && !causes.length && notice("pass", `No failure reaches anything of ${owner}'s.`),
    doubtsCard(catalog.nodes.filter(isTheirs)),
    mutes.length > 0 &&
      card(
        "mutes",
        "Muted",
        "A mute silences alerts, and changes no state",
        h("ul", { class: "rows" }, muteLines),
      ),
    !catalog.causes.length && busiestCard(catalog.nodes.filter(isTheirs)),
  ];
}

function doubtsCard(nodes) {
  const groups = Map.groupBy(nodes, (node) =>
    (node.state === "pass" || node.state === "unchecked") && node.lastRun && node.lastRun !== "success"
      ? stateOfRun(node.lastRun)
      : node.state,
  );
  const rows = Object.keys(DOUBTS)
    .filter((state) => groups.has(state))
    .map((state) => {
      const own = groups.get(state).toSorted((a, b) => b.downstream.length - a.downstream.length);
      return eventLine(
        state,
        null,
        [h("b", {}, DOUBTS[state]), " ", h("small", {}, tallyOfKinds(own))],
        h("p", {}, someLinks(own, 6)),
      );
    });
  return (
    rows.length > 0 &&
    card("doubts", "Worth a look", "No failure, but no plain pass either", h("ul", { class: "rows" }, rows))
  );
}

/** Somewhere to start when nothing is wrong. */
function busiestCard(nodes) {
  const size = (node) => node.upstream.length + node.downstream.length;
  const busiest = nodes
    .filter((node) => node.kind === "table")
    .sort((a, b) => size(b) - size(a))
    .slice(0, 8);
  const row = (node) =>
    eventLine(node.state, `${count(node.upstream.length)} in, ${count(node.downstream.length)} out`, [
      nodeLink(node, node.short),
      " ",
      h("small", {}, joined([stateText(node.state), captionOf(node)])),
    ]);
  return (
    busiest.length > 0 &&
    card("busiest", "The most connected tables", "", h("ul", { class: "rows" }, busiest.map(row)))
  );
}
