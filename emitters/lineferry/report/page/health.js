// The first tab of a node: why it is in trouble, its checks, monitors and runs.

import { remember, remembered } from "./address.js";
import { causeList } from "./causes.js";
import { monitorChart, resultsChart } from "./charts.js";
import { breakable, card, h, joined, nothing, outLink, present, steppedList } from "./elements.js";
import { eventLine, message, runLine, since } from "./events.js";
import { causesOf } from "./nodes.js";
import { notice } from "./notices.js";
import { source } from "./source.js";
import { RESULT_WORDS, STATES, mark, stateText } from "./states.js";
import { capitalised, count, counted, duration, when } from "./words.js";

export async function healthTab(node, { checks = [], monitors = [], runs = [], failedRuns = [] }) {
  const causes = causesOf(node).sort((a, b) => (b.node === node) - (a.node === node));
  const isCause = causes[0]?.node === node;
  const explained = new Set(causes.map((cause) => cause.node.urn));
  const failures = isCause ? [] : failedRuns.filter((run) => !explained.has(run.task));
  const current = checks.filter((check) => check.health);
  return [
    causes.length > 0 && h("div", { id: "why" }, await causeList(causes, node, 2)),
    failures.length > 0 &&
      card(
        "failed-runs",
        "Failed runs",
        "No later run has succeeded",
        steppedList({ class: "rows" }, failures, (run) => runLine(run, node), 5),
      ),
    node.kind === "table" && checksCard(current),
    monitors.length > 0 &&
      card(
        "monitors",
        "Monitors",
        "The band is the usual range",
        h("div", { class: "monitors" }, monitors.map(monitorChart)),
      ),
    (runs.length > 0 || node.kind === "task") && runsCard(node, runs),
    node.kind === "dashboard" && !causes.length && notice("unchecked", "No table that it reads is failing."),
  ];
}

function checksCard(checks) {
  const passing = checks.filter((check) => check.health === "pass").length;
  const list = steppedList({}, checks, (check) => h("li", {}, checkRow(check)), 25);
  return card(
    "checks",
    "Checks",
    checks.length > 0 && `${count(passing)} of ${count(checks.length)} passing`,
    checks.length ? list : nothing("No tool checks this table, so nothing vouches for it."),
  );
}

function checkRow(check) {
  const results = check.results ?? [];
  const last = results.at(-1);
  // A skip says nothing of the data, so a failure before it is still what matters.
  const finding = (check.failingSince && results.findLast(([, [outcome]]) => outcome !== "skipped")) || last;
  const facts = [
    stateText(
      check.health,
      check.failingSince && `${STATES[check.health].words} ${since(check.failingSince)}`,
    ),
    check.tool,
    last && `last result ${when(last[0])}`,
    finding !== last && "skipped since",
    check.usualInterval && `used to report every ${duration(check.usualInterval)}`,
    check.muted && "muted",
  ];
  const summary = h(
    "summary",
    {},
    mark(check.health),
    h("b", {}, breakable(check.name)),
    last && resultsChart(check),
    h("small", {}, joined(facts)),
    check.health !== "pass" && message(check.description),
    message(finding?.[1][2]),
  );
  const key = `${check.tool} ${check.pipeline} ${check.name}`;
  const element = h(
    "details",
    { class: "check", open: remembered("open")?.includes(key) ? "" : undefined },
    summary,
  );
  element.addEventListener("toggle", () => {
    if (element.children.length === 1) element.append(checkBody(check, results));
    remember(
      "open",
      present([(remembered("open") ?? []).filter((each) => each !== key), element.open && key]),
    );
  });
  return element;
}

function checkBody(check, results) {
  const about = [check.column && `Column ${check.column}`, check.pipeline && `Pipeline ${check.pipeline}`];
  const line = ([at, [outcome, , evidence, url]]) =>
    eventLine(
      outcome,
      when(at),
      [capitalised(RESULT_WORDS[outcome]), " ", h("small", {}, outLink(url, "Open the run"))],
      message(evidence),
    );
  const rest = source.isLive
    ? "`lineferry history` has any before"
    : "the live page and `lineferry history` have any before";
  return h(
    "div",
    { class: "check-body" },
    check.health === "pass" && check.description && h("p", { class: "text" }, check.description),
    h("small", {}, joined(about)),
    check.advice && h("small", {}, capitalised(check.advice)),
    check.logic && h("pre", { tabindex: 0 }, check.logic),
    results.length > 0 &&
      h(
        "h4",
        {},
        check.isCut
          ? `The last ${counted(results.length, "result")}; ${rest}`
          : counted(results.length, "result"),
      ),
    steppedList({}, results.toReversed(), line, 10),
  );
}

function runsCard(node, runs) {
  const list = steppedList(
    { class: "rows" },
    runs.toReversed(),
    (run) => runLine(run, node),
    node.kind === "task" ? 10 : 3,
  );
  return card(
    "runs",
    "Runs",
    runs.length > 0 && "The newest first",
    runs.length ? list : nothing("No run of this task is recorded."),
  );
}
