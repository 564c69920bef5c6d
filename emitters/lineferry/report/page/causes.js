// A place where a failure begins: what fails, since when, what came just before, and whom it hits.

import { address, nodeLink, someLinks } from "./address.js";
import { h, joined, steppedList } from "./elements.js";
import { changeLine, eventLine, message, muteLine, resultLine, runLine, since } from "./events.js";
import { captionOf, titleOf } from "./names.js";
import { affectedBy, isFailing, ownersOf } from "./nodes.js";
import { guarded } from "./notices.js";
import { source } from "./source.js";
import { pill, toneOf, wordsOf } from "./states.js";
import { count, someOf, tallyOfKinds, when } from "./words.js";

const MOST_LINES_OF_A_CAUSE = 3;

/** `viewed` is the node on whose page the card stands, if any. */
function causeCard(cause, explanation, viewed) {
  const { node } = cause;
  const isHere = node === viewed;
  const times = [
    explanation.since && `failing ${since(explanation.since)}`,
    explanation.lastGood && `last good ${when(explanation.lastGood)}`,
  ];
  const title = isHere
    ? "It begins here"
    : [viewed && "It begins at ", nodeLink(node, viewed ? titleOf(node) : node.short)];
  const head = h(
    "header",
    {},
    h("h3", {}, title),
    !isHere && pill(node.state, node.kind === "task" ? "task failed" : wordsOf(node)),
    h(
      "span",
      { class: "owners" },
      !isHere && (node.owners.length ? ["Owner ", h("b", {}, someOf(node.owners, 3))] : "No owner"),
    ),
    h("small", {}, joined([!viewed && captionOf(node), ...times])),
  );
  const rows = [
    ["Fails", failureLines(node, explanation)],
    ["Just before", linesBefore(node, explanation)],
  ]
    .filter(([, lines]) => lines.length)
    .map(([label, lines]) => [
      h("dt", {}, label),
      h(
        "dd",
        {},
        steppedList({}, lines, (draw) => draw(), MOST_LINES_OF_A_CAUSE),
      ),
    ]);
  const mutes = !isHere && node.mutes.map((mute) => muteLine(mute));
  return h(
    "article",
    { class: ["card", "cause", toneOf(node.state)] },
    head,
    h("dl", {}, rows, reachRow(cause)),
    mutes,
  );
}

function failureLines(node, { failedRuns = [], checks = [] }) {
  const found = checks.filter((check) => check.results);
  return [
    ...failedRuns.map((run) => () => runLine(run, node)),
    ...found.map((check) => () => resultLine(check, check.results[0])),
  ];
}

function linesBefore(node, { changes = [], runsBefore = [] }) {
  const asRun = (entry) => ({ ...entry, task: entry.of.startsWith("urn:li:dataJob:") && entry.of });
  const earlier = (entry) =>
    asRun(entry).task
      ? runLine(asRun(entry), node)
      : eventLine(
          "failed",
          when(entry.at),
          h("b", {}, `dbt build of ${entry.name} failed`),
          message(entry.error),
        );
  return [
    ...changes.map((change) => () => changeLine(change, node)),
    ...runsBefore.toReversed().map((entry) => () => earlier(entry)),
  ];
}

function reachRow(cause) {
  const affected = affectedBy(cause);
  if (!affected.length) return null;
  const failing = affected.filter((node) => isFailing(node) || node.failed);
  const dashboards = affected.filter((node) => node.kind === "dashboard");
  const owners = ownersOf(affected);
  const line = (label, content) => h("p", {}, h("span", {}, `${label} `), content);
  return [
    h("dt", {}, "Puts at risk"),
    h(
      "dd",
      { class: "reach" },
      h("p", {}, h("a", { href: address({ node: cause.node, tab: "downstream" }) }, tallyOfKinds(affected))),
      failing.length > 0 && line("Failing too:", someLinks(failing, 4)),
      dashboards.length > 0 && line("Dashboards:", someLinks(dashboards, 4)),
      owners.length > 0 && line("Owners:", someOf(owners, 6)),
    ),
  ];
}

/** Cards for the causes, whose explanations are loaded as they come into the list. */
export async function causeList(causes, viewed, step) {
  const list = h("div", { class: "causes" });
  const button = h("button", {
    class: "show-more",
    type: "button",
    onclick: () => guarded(() => add(step * 3)),
  });
  async function add(number) {
    const some = causes.slice(list.children.length, list.children.length + number);
    button.disabled = true;
    const explanations = await source
      .records(
        "explanations",
        some.map((cause) => cause.node),
      )
      .finally(() => (button.disabled = false));
    list.append(...some.map((cause, at) => causeCard(cause, explanations[at], viewed)));
    button.hidden = list.children.length === causes.length;
    button.textContent = `Show more causes (${count(causes.length - list.children.length)} left)`;
  }
  await add(step);
  return [list, button];
}
