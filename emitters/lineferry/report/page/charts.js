// A check's results as bars, and a monitor's values in their usual range.

import { h, present, svg } from "./elements.js";
import { RESULT_WORDS, pill, toneOf } from "./states.js";
import { count, counted, duration, figure, shortDayOf, when } from "./words.js";

const BARS = { width: 168, height: 30, widestStep: 11, least: 5, most: 30, silence: 40 };

const extremes = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

/**
 * One bar for each recent result, the newest on the right, as high as the measured value.
 * What measured nothing is a dot, and a silence is a gap after faded bars.
 */
export function resultsChart({ results = [], usualInterval }) {
  const recent = results.slice(-BARS.most);
  const isSilent = usualInterval !== undefined;
  const { width, height } = BARS;
  const end = isSilent ? width - BARS.silence : width;
  const step = Math.min(BARS.widestStep, end / recent.length);
  const hasRun = (outcome) => outcome !== "error" && outcome !== "skipped";
  const [low, high] = extremes([
    0,
    ...recent.filter(([, [outcome]]) => hasRun(outcome)).map(([, [, value]]) => value ?? 0),
  ]);
  const bars = recent.map(([at, [outcome, value, evidence]], position) => {
    const share =
      value === null || high === low ? (outcome === "pass" ? 0.2 : 0.6) : (value - low) / (high - low);
    const [x, thickness] = [end - (recent.length - position) * step, step * 0.72];
    const tall = hasRun(outcome) ? BARS.least + share * (height - BARS.least) : Math.min(thickness, 6);
    const box = { x, y: height - tall, width: thickness, height: tall, rx: hasRun(outcome) ? 1.5 : 3 };
    const title = svg("title", {}, present([when(at), RESULT_WORDS[outcome], evidence]).join(" · "));
    return svg(
      "rect",
      { class: [outcome, isSilent && outcome === "pass" ? "tone-plain" : toneOf(outcome)], ...box },
      title,
    );
  });
  const outcomes = [...recent.map(([, [outcome]]) => RESULT_WORDS[outcome]), isSilent && "then silent"];
  const label = `Results, oldest first: ${present(outcomes).join(", ") || "none"}`;
  const silence = isSilent && svg("text", { x: width, y: height - 4, "text-anchor": "end" }, "silent");
  const axis = svg("line", { x1: 0, x2: width, y1: height + 0.5, y2: height + 0.5 });
  return svg(
    "svg",
    { class: "bars", width, height: height + 1, role: "img", "aria-label": label },
    axis,
    bars,
    silence,
  );
}

const METRIC_WORDS = {
  row_count: "Row count",
  rows_written: "Rows written",
  update_gap: "Time between updates",
  duration: "Duration",
};

const isUnusual = ([, value, low, high]) => low !== null && (value < low || value > high);

export function monitorChart({ metric, source: origin, inSeconds, points }) {
  const shown = (value) => (inSeconds ? duration(value * 1000) : figure(value));
  const reading = ([, value, low, high]) =>
    `${shown(value)}, ${low === null ? "still learning" : `usually ${shown(low)} to ${shown(high)}`}`;
  const [least, most] = extremes(points.flatMap(([, ...values]) => values).filter((value) => value !== null));
  const [first, last] = [points[0], points.at(-1)];
  // In hundredths of the chart, so that it stretches to any width.
  const x = (at) => (last === first ? 50 : (100 * (at - first[0])) / (last[0] - first[0])).toFixed(2);
  const y = (value) => (most === least ? 50 : 100 - (100 * (value - least)) / (most - least)).toFixed(2);
  const through = (some, field) => some.map((point) => `${x(point[0])},${y(point[field])}`).join("L");
  const judged = points.filter(([, , low]) => low !== null);
  const dots = points.map((point) =>
    svg(
      "path",
      {
        class: ["dot", isUnusual(point) && "unusual", point === last && "last"],
        d: `M${through([point], 1)}h0`,
      },
      svg("title", {}, `${when(point[0])} · ${reading(point)}`),
    ),
  );
  const name = Object.hasOwn(METRIC_WORDS, metric) ? METRIC_WORDS[metric] : metric;
  const label = `${name}: ${counted(points.length, "value")}, ${count(points.filter(isUnusual).length)} unusual`;
  const state =
    last[2] === null ? ["unrun", "learning"] : isUnusual(last) ? ["warn", "unusual"] : ["pass", "as usual"];
  return h(
    "figure",
    { class: "monitor" },
    h("figcaption", {}, h("b", {}, name), h("small", {}, origin), pill(...state), h("p", {}, reading(last))),
    h("div", { class: "scale" }, h("small", {}, shown(most)), h("small", {}, shown(least))),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
      judged.length > 0 &&
        svg("path", { class: "band", d: `M${through(judged, 3)}L${through(judged.toReversed(), 2)}z` }),
      svg("path", { class: "series", d: `M${through(points, 1)}` }),
      dots,
    ),
    h("div", { class: "days" }, h("small", {}, shortDayOf(first[0])), h("small", {}, shortDayOf(last[0]))),
  );
}
