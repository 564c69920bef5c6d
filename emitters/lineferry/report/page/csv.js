// Saves rows as a CSV file that a spreadsheet opens as text.

import { h } from "./elements.js";

/** A spreadsheet would run a cell that starts like a formula, unless an apostrophe goes first. */
function csvCell(value) {
  if (typeof value === "number") return value;
  const text = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** Without the byte order mark, Excel would not read it as UTF-8. */
export function saveCsv(name, rows) {
  const text = rows.map((row) => `${row.map((value) => csvCell(value ?? "")).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  h("a", { href, download: `${name.replace(/[^\p{L}\p{N}_.-]+/gu, "_")}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
