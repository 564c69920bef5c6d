// The name, state and links of a node, above its graph.

import { someLinks } from "./address.js";
import { breakable, h, joined, outLink, present } from "./elements.js";
import { RUN_VERBS, muteLine, since } from "./events.js";
import { affectedBy, catalog, causesOf, isFailing, isOnlyAtRisk, reach } from "./nodes.js";
import { notice } from "./notices.js";
import { pill, toneOf, wordsOf } from "./states.js";
import { capitalised, tallyOfKinds } from "./words.js";

const DATAHUB_PAGES = { table: "dataset", task: "tasks", dashboard: "dashboard" };

function nodeTitle(node, column) {
  const folder = node.name.slice(0, -node.short.length);
  return h(
    "h1",
    {},
    h("span", {}, breakable(folder)),
    breakable(node.short),
    column && h("code", {}, ".", breakable(column)),
  );
}

function linksOf(node) {
  const words = {
    task: `Open in ${capitalised(node.platform)}`,
    table: "Open source",
    dashboard: "Open dashboard",
  };
  const inDataHub =
    catalog.datahub && `${catalog.datahub}/${DATAHUB_PAGES[node.kind]}/${encodeURIComponent(node.urn)}`;
  return h(
    "div",
    { class: "links" },
    outLink(node.url, words[node.kind], "tool"),
    outLink(inDataHub, "Open in DataHub", "tool"),
  );
}

export const fact = (label, value) => value && h("span", {}, `${label} `, h("b", {}, value));

/** `column` is the name, type, description and tags of the chosen column. */
export function nodeHeading(node, { description }, { checks = [], failedRuns = [], mutes = [] }, column) {
  const starts = present([...checks, ...failedRuns].map((each) => each.failingSince));
  const failing = starts.length > 0 && `Failing ${since(starts.reduce((a, b) => Math.min(a, b)))}`;
  const [name, type, about, tags = node.tags] = column ?? [];
  const text = column ? about : description;
  const lastRun = node.lastRun && (RUN_VERBS[node.lastRun] ?? "has not ended");
  return h(
    "section",
    { id: "heading" },
    h(
      "div",
      { class: "title" },
      nodeTitle(node, name),
      h(
        "div",
        { class: "pills" },
        pill(node.state, wordsOf(node)),
        isOnlyAtRisk(node) && pill("risk"),
      ),
      linksOf(node),
    ),
    h(
      "p",
      { class: "facts" },
      failing && h("b", { class: ["state", toneOf(node.state)] }, failing),
      fact("Type", type),
      fact("Platform", node.platform),
      fact("Env", node.env),
      fact("In", node.variant),
      fact("Owner", node.owners.join(", ")),
      fact(node.kind === "task" ? "Last run" : "Last build", lastRun),
      tags.map((tag) => h("span", { class: "tag" }, tag)),
    ),
    text && h("p", { id: "description", class: "text", tabindex: text.length > 300 ? 0 : undefined }, text),
    warning(node, failedRuns),
    mutes.map((mute) => muteLine(mute)),
  );
}

/** One line on where the trouble is. The tab Health has the rest. */
function warning(node, failedRuns) {
  const causes = causesOf(node);
  const others = causes.filter((cause) => cause.node !== node);
  const writers = others.filter((cause) => failedRuns.some((run) => run.task === cause.node.urn));
  const above = others.filter((cause) => !writers.includes(cause));
  const own = causes.find((cause) => cause.node === node);
  const affected = own ? affectedBy(own) : isFailing(node) ? [...reach(node, "downstream").keys()] : [];
  const links = (some) =>
    someLinks(
      some.map((cause) => cause.node),
      3,
    );
  const sentences = present([
    writers.length > 0 && h("span", {}, "The task that writes it failed: ", links(writers), "."),
    above.length > 0 && h("span", {}, "A failure upstream begins at ", links(above), "."),
    affected.length > 0 && h("span", {}, `This puts ${tallyOfKinds(affected)} at risk.`),
  ]);
  return sentences.length > 0 && h("div", { id: "warning" }, notice("risk", joined(sentences, " ")));
}
