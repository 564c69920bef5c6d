// The states of tables, tasks, checks and runs. Each has words and a shape, so colour is never needed.

import { h, svg } from "./elements.js";
import { count } from "./words.js";

const CIRCLE = "M8 0a8 8 0 1 0 0 16A8 8 0 0 0 8 0";
const SQUARE = "M3.5.5h9a3 3 0 0 1 3 3v9a3 3 0 0 1-3 3h-9a3 3 0 0 1-3-3v-9a3 3 0 0 1 3-3";
const TRIANGLE = "M6.6 1.3a1.6 1.6 0 0 1 2.8 0l6.4 11.4a1.6 1.6 0 0 1-1.4 2.4H1.6a1.6 1.6 0 0 1-1.4-2.4z";
const CROSS = "m5.5 5.5 5 5m0-5-5 5";
const TICK = "m5 8.3 2 2 4-4.5";
const BOLT = "M8.8 3.8 5.8 8.3h4.4l-3 4";
const QUESTION = "M6.2 6.3a1.8 1.8 0 1 1 1.8 2M8 11.3v.2";
const DASH = "M5.5 8h5";

/** The worst first. */
export const STATES = {
  breaks: { words: "breaks", tone: "red", sign: CROSS },
  blocked: { words: "blocked", tone: "orange", shape: SQUARE, sign: DASH },
  unknown: { words: "unknown", tone: "violet", sign: QUESTION },
  changes: { words: "changes", tone: "amber", sign: "M4.5 8.8q1.7-3 3.5-.8t3.5-.8" },
  grows: { words: "grows", tone: "green", sign: "M8 5v6M5 8h6" },
  fail: { words: "failing", tone: "red", sign: CROSS, means: "A check found bad data." },
  failed: {
    words: "failed",
    tone: "violet",
    shape: SQUARE,
    sign: CROSS,
    means: "A run of the task failed, and none has succeeded since.",
  },
  error: {
    words: "errored",
    tone: "violet",
    shape: SQUARE,
    sign: BOLT,
    means: "A check could not run, or the table's build or task failed.",
  },
  skipped: {
    words: "skipped",
    tone: "slate",
    sign: "m4.8 5.5 2.5 2.5-2.5 2.5m4-5 2.5 2.5-2.5 2.5",
    means: "A check was skipped the last time.",
  },
  silent: {
    words: "silent",
    tone: "slate",
    sign: "M8 4.5V8l2.5 1.5",
    means: "A check has stopped reporting.",
  },
  warn: {
    words: "warning",
    tone: "amber",
    shape: TRIANGLE,
    sign: "M8 5.5v4M8 12.2v.2",
    means: "A check warns.",
  },
  retrying: { words: "to be retried", tone: "amber", sign: "M11 9a3.2 3.2 0 1 1-.5-3M11 4v2.3H8.7" },
  unfinished: { words: "not ended", tone: "slate", sign: "M4.8 8h.1M8 8h.1M11.2 8h.1" },
  unrun: { words: "never run", tone: "slate", sign: QUESTION, means: "A check has no result yet." },
  risk: {
    words: "at risk",
    tone: "orange",
    sign: "M8 4.5v7M5.3 8.8 8 11.5l2.7-2.7",
    means: "It lies downstream of a failure.",
  },
  pass: { words: "passing", tone: "green", sign: TICK, means: "All its checks passed." },
  success: { words: "succeeded", tone: "green", shape: SQUARE, sign: TICK },
  unchecked: { words: "unchecked", tone: "plain", sign: DASH, means: "No tool checks it." },
  task: { words: "no run known", tone: "plain", shape: SQUARE, sign: "M6.5 5.3v5.4L11 8z" },
  dashboard: {
    words: "dashboard",
    tone: "blue",
    shape: SQUARE,
    sign: "M5.2 10.8V8.5M8 10.8V5.2M10.8 10.8V7",
  },
  change: { words: "changed", tone: "blue", sign: "m5 11 .5-2.2L9.5 4.8l1.7 1.7-4 4z" },
  untraced: { words: "not traced", tone: "plain", sign: QUESTION },
};
export const STATE_ORDER = Object.keys(STATES);
const RUN_STATES = { success: "success", failure: "failed", skipped: "skipped", up_for_retry: "retrying" };
export const RESULT_WORDS = {
  pass: "passed",
  warn: "warned",
  fail: "failed",
  error: "could not run",
  skipped: "was skipped",
};

export const stateOfRun = (outcome) => RUN_STATES[outcome] ?? "unfinished";

export function stateOf(node) {
  if (node.effect || node.health) return node.effect ?? node.health;
  if (node.failed) return "failed";
  if (node.lastRun) return stateOfRun(node.lastRun);
  return node.kind === "table" ? "unchecked" : node.kind;
}

/** The state in words. A table that errored because of a run says whose. */
export function wordsOf(node) {
  if (node.state === "error" && node.failed) return node.failed === "model" ? "build failed" : "task failed";
  const isOfACheck = node.health && ["skipped", "silent", "unrun"].includes(node.state);
  return `${isOfACheck ? "check " : ""}${STATES[node.state].words}`;
}

export const toneOf = (state) => `tone-${STATES[state].tone}`;

export function mark(state) {
  const { shape = CIRCLE, sign } = STATES[state];
  const attributes = { class: ["mark", toneOf(state)], viewBox: "0 0 16 16", "aria-hidden": true };
  return svg("svg", attributes, svg("path", { class: "shape", d: shape }), svg("path", { d: sign }));
}

export const stateText = (state, words = STATES[state].words) =>
  h("span", { class: ["state", toneOf(state)] }, words);
export const pill = (state, words = STATES[state].words) =>
  h("span", { class: ["pill", toneOf(state)] }, mark(state), words);

/** Pairs of a state and how many of the nodes are in it, the worst first. */
export function tallyOfStates(nodes) {
  const groups = Map.groupBy(nodes, (node) => node.state);
  return STATE_ORDER.filter((state) => groups.has(state)).map((state) => [state, groups.get(state).length]);
}

export function stateBar(nodes) {
  const tally = tallyOfStates(nodes);
  const label = tally.map(([state, number]) => `${count(number)} ${STATES[state].words}`).join(", ");
  const parts = tally.map(([state, number]) =>
    h("i", { class: toneOf(state), style: { "flex-grow": number } }),
  );
  return h("span", { class: "state-bar", role: "img", "aria-label": label, title: label }, parts);
}
