// A node's results, runs and changes by day, the newest first.

import { remember, remembered } from "./address.js";
import { card, choice, h, nothing, put, steppedList } from "./elements.js";
import { changeLine, eventLine, resultLine, runLine } from "./events.js";
import { count, dayOf, hourOf } from "./words.js";

const TIMELINE_FILTERS = {
  "": ["Everything", () => true],
  trouble: [
    "Only trouble",
    ({ outcome, run }) => (outcome ? outcome !== "pass" : run && run.outcome !== "success"),
  ],
  changes: ["Only changes", ({ change }) => change],
  runs: ["Only runs", ({ run }) => run],
};
const ONE_ROUND_MILLIS = 15 * 60_000;

export function timelineTab(node, { checks = [], runs = [], changes = [] }) {
  // At one time a change comes before the run, and that before its results.
  const events = [
    ...changes.map((change) => ({ at: change.at, change })),
    ...runs.map((run) => ({ at: run.at, run })),
    ...checks.flatMap((check) =>
      (check.results ?? []).map((result) => ({ at: result[0], outcome: result[1][0], check, result })),
    ),
  ]
    .sort((a, b) => a.at - b.at)
    .reverse();
  const body = h("div");
  function show(filter) {
    const lines = withPassesMerged(events.filter(TIMELINE_FILTERS[filter][1]));
    let day;
    const draw = (event) => [
      day !== dayOf(event.at) && h("li", { class: "day" }, (day = dayOf(event.at))),
      timelineLine(node, event),
    ];
    put(
      body,
      lines.length
        ? steppedList({ class: "rows" }, lines, draw, 40)
        : nothing("Nothing of this kind is recorded."),
    );
  }
  const options = Object.entries(TIMELINE_FILTERS).map(([key, [words]]) => [key, words]);
  const picker = choice("Show", options, remembered("timeline"), (filter) => {
    remember("timeline", filter);
    show(filter);
  });
  show(picker.value);
  const element = card(
    "timeline",
    "Timeline",
    checks.some((check) => check.isCut) && "Older results are left out",
    body,
  );
  element.firstChild.append(picker);
  return element;
}

/** The passes of different checks in one round share a line. */
function withPassesMerged(events) {
  const merged = [];
  let round;
  for (const event of events) {
    if (event.outcome !== "pass") merged.push(event);
    else if (round && round.at - event.at < ONE_ROUND_MILLIS && !round.passed.has(event.check))
      round.passed.add(event.check);
    else merged.push((round = { ...event, passed: new Set([event.check]) }));
  }
  return merged;
}

function timelineLine(node, { at, change, run, check, result, passed }) {
  if (change) return changeLine(change, node, hourOf(at));
  if (run) return runLine(run, node, hourOf(at));
  if (passed?.size > 1) return eventLine("pass", hourOf(at), `${count(passed.size)} checks passed`);
  return resultLine(check, result, hourOf(at));
}
