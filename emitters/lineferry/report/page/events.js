// One line for a run, a result or a change, as the causes, the timeline and the lists show them.

import { nodeLink, urnLink } from "./address.js";
import { breakable, h, icon, joined, outLink } from "./elements.js";
import { catalog } from "./nodes.js";
import { RESULT_WORDS, mark, stateOfRun } from "./states.js";
import { capitalised, duration, when } from "./words.js";

/** A tool's own words, whole and with their line breaks. */
export const message = (text) =>
  text && h("div", { class: "message", tabindex: text.length > 600 ? 0 : undefined }, text);

export function eventLine(state, time, headline, ...more) {
  return h(
    "li",
    { class: "event" },
    mark(state),
    h("div", {}, h("p", {}, headline), more),
    time && h("time", {}, time),
  );
}

/** Such as "since 3 Jan 2026, 04:00 (2 h 5 min)", up to the time of the page. */
export function since(start) {
  const minutes = Math.max(1, Math.floor((catalog.at - start) / 60_000));
  return `since ${when(start)} (${duration(minutes * 60_000).replaceAll(" ", "\u00a0")})`;
}

export const RUN_VERBS = {
  success: "succeeded",
  failure: "failed",
  skipped: "was skipped",
  up_for_retry: "failed, to be retried",
};

/** `owner` is the node under which the line stands, and so needs no naming. */
export function runLine(run, owner, time = when(run.at)) {
  const task = catalog.byUrn.get(run.task);
  const subject = !run.task ? "dbt build" : !task || task === owner ? "Run" : ["Task ", nodeLink(task)];
  const facts = [
    run.mapIndex && `instance ${run.mapIndex}`,
    run.attempt > 1 && `try ${run.attempt}`,
    task?.inSeveralEnvs && run.env,
    run.outcome && run.at > run.startedAt && `took ${duration(run.at - run.startedAt)}`,
    outLink(run.url, "Open the run"),
  ];
  const headline = [
    h("b", {}, subject, ` ${RUN_VERBS[run.outcome] ?? "started, and has not ended"}`),
    " ",
    h("small", {}, joined(facts)),
  ];
  return eventLine(stateOfRun(run.outcome), time, headline, run.outcome !== "success" && message(run.error));
}

export function resultLine(check, [at, [outcome, , evidence, url]], time = when(at)) {
  const notes = [check.tool || "since removed", check.muted && "muted", outLink(url, "Open the run")];
  const headline = [
    h("b", {}, breakable(check.name)),
    ` ${RESULT_WORDS[outcome]} `,
    h("small", {}, joined(notes)),
  ];
  return eventLine(outcome, time, headline, message(evidence));
}

export function changeLine(change, owner, time = when(change.at)) {
  const elsewhere = change.urn !== owner.urn &&
    catalog.byUrn.has(change.urn) && [" in ", urnLink(change.urn)];
  const lines = (change.diff ?? "").split("\n").slice(2);
  const tones = { "+": "added", "-": "removed", "@": "hunk" };
  const diff =
    change.diff &&
    h(
      "pre",
      { class: "diff", tabindex: 0 },
      lines.map((line) => h("span", { class: tones[line[0]] }, `${line}\n`)),
    );
  return eventLine("change", time, [h("b", {}, capitalised(change.description)), elsewhere], diff);
}

/** `isLinked` is for a line that does not stand under the muted node. */
export function muteLine({ kind, name, until, reason, nodes }, isLinked = false) {
  const named = isLinked && nodes.length ? nodeLink(nodes[0], name) : name;
  const words = [
    `Alerts for the ${kind === "dag" ? "DAG" : kind} `,
    named,
    ` are muted until ${when(until)}: ${reason}`,
  ];
  return h("p", { class: "mute" }, icon("muted"), h("span", {}, words));
}
