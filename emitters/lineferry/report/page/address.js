// The address names what is shown, and the entry in the browser's history keeps how it was left.

import { breakable, h, joined, put } from "./elements.js";
import { titleOf } from "./names.js";
import { catalog } from "./nodes.js";
import { count } from "./words.js";

/** `at` is the task or table that is chosen on the trail of `column`. */
export function address({ node, column, at, tab }) {
  const fields = Object.entries({ urn: node?.urn, column, at: at?.urn, tab });
  return `#${new URLSearchParams(fields.filter(([, value]) => value))}`;
}

export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const nodeLink = (node, text = titleOf(node)) =>
  h("a", { href: address({ node }), title: node.name }, breakable(text));

/** A link, unless the node has gone since. */
export const urnLink = (urn, name) => (catalog.byUrn.has(urn) ? nodeLink(catalog.byUrn.get(urn)) : name);

/** The first few, and a button that shows the rest. */
export function someLinks(nodes, most) {
  const links = (some) =>
    joined(
      some.map((node) => nodeLink(node)),
      ", ",
    );
  if (nodes.length <= most + 1) return links(nodes);
  const onclick = () =>
    put(rest, ", ", links(nodes.slice(most)))
      .querySelector("a")
      .focus();
  const rest = h(
    "span",
    { class: "rest" },
    " and ",
    h("button", { class: "link", onclick }, `${count(nodes.length - most)} more`),
  );
  return [links(nodes.slice(0, most)), rest];
}

export const remembered = (name) => history.state?.[name];

export function remember(name, value) {
  try {
    history.replaceState({ ...history.state, [name]: value }, "");
  } catch {
    // A browser refuses this when it comes too often, and Back then restores a little less.
  }
}

/** Go to another address with the graph as it is. */
export function goWithGraph(target, { replace = false } = {}) {
  if (address(target) === location.hash) return;
  const state = { graph: remembered("graph"), keepsScroll: true };
  history[replace ? "replaceState" : "pushState"](state, "", address(target));
  dispatchEvent(new PopStateEvent("popstate", { state }));
}
