// A table's columns, each of which leads to its trail.

import { address } from "./address.js";
import { breakable, card, h, nothing, put, steppedList } from "./elements.js";
import { sameColumn } from "./trail.js";
import { folded } from "./words.js";

const MANY_COLUMNS = 12;

export function columnsTab(node, { columns = [] }, chosen) {
  const row = ([name, type, description, tags]) =>
    h(
      "li",
      { "aria-current": Boolean(chosen) && sameColumn(name, chosen) },
      h("code", {}, h("a", { href: address({ node, column: name }) }, breakable(name))),
      h("code", { class: "type" }, type),
      h(
        "span",
        { class: "text" },
        description,
        tags.map((tag) => h("span", { class: "tag" }, tag)),
      ),
    );
  const body = h("div");
  function show(text) {
    const found = columns.filter((column) => folded(column.join(" ")).includes(folded(text)));
    put(
      body,
      found.length
        ? steppedList({ class: "rows" }, found, row, 200)
        : nothing(columns.length ? "No column matches." : "No tool has described its columns."),
    );
  }
  show("");
  const element = card("columns", "Columns", columns.length > 0 && "Choose one to follow it", body);
  const oninput = ({ target }) => show(target.value.trim());
  if (columns.length > MANY_COLUMNS)
    element.firstChild.append(
      h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the columns", oninput }),
    );
  return element;
}
