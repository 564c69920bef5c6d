// Numbers, times and lists in words. A file may be read weeks later, so nothing is "ago".

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const listOf = (items) => new Intl.ListFormat("en-GB").format(items);
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** The form in which texts are compared. It also composes Korean that was typed decomposed. */
export const folded = (text) => text.normalize("NFKC").toLowerCase();

function timeFormat(options) {
  let format;
  return (millis) => (format ??= new Intl.DateTimeFormat("en-GB", options)).format(millis);
}

export const when = timeFormat({ dateStyle: "medium", timeStyle: "short" });
export const dayOf = timeFormat({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
export const shortDayOf = timeFormat({ day: "numeric", month: "short" });
export const hourOf = timeFormat({ timeStyle: "short" });
export const whenAndWhere = timeFormat({
  ...{ day: "numeric", month: "short", year: "numeric" },
  ...{ hour: "2-digit", minute: "2-digit", timeZoneName: "short" },
});

const TIME_UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];

/** Such as "3 h 12 min". */
export function duration(millis) {
  const first = TIME_UNITS.findIndex(([, length]) => millis >= length);
  if (first < 0 || first === TIME_UNITS.length - 1) return `${+(Math.max(0, millis) / 1000).toFixed(1)} s`;
  const [[unit, length], [smaller, part]] = TIME_UNITS.slice(first);
  const rest = Math.floor((millis % length) / part);
  return `${count(Math.floor(millis / length))} ${unit}${rest ? ` ${rest} ${smaller}` : ""}`;
}

/** Short, but never a whole number unless the value is one. */
export function figure(value) {
  for (const digits of [4, 8, 17]) {
    const options = { maximumSignificantDigits: Math.max(digits, `${Math.trunc(value)}`.length) };
    const text = value.toLocaleString("en", options);
    if (text.includes(".") || Number.isInteger(value) || Math.abs(value) >= 1000) return text;
  }
  return `${value}`;
}

export function someOf(names, most) {
  const rest = names.length - most;
  return rest > 1 ? `${names.slice(0, most).join(", ")} and ${count(rest)} more` : names.join(", ");
}

/** Such as "3 tables and 1 dashboard". */
export function tallyOfKinds(nodes) {
  const kinds = Map.groupBy(nodes, (node) => node.kind);
  const listed = ["table", "task", "dashboard"].filter((kind) => kinds.has(kind));
  return listOf(listed.map((kind) => counted(kinds.get(kind).length, kind)));
}
