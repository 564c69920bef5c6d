// Shows the view that the address names.

import { readAddress, remembered } from "./address.js";
import { changeView } from "./change.js";
import { byId, h, put } from "./elements.js";
import { Finder } from "./finder.js";
import { frontView } from "./front.js";
import { LineageGraph } from "./graph.js";
import { missingView, nodeView } from "./node.js";
import { catalog } from "./nodes.js";

export const finder = new Finder();
const graph = new LineageGraph();
const [above, underneath] = [h("div"), h("div")];
let latestShowing;

/**
 * A view has a `title` and what stands `above` the graph. With a graph it has its `scene`, the
 * `current` place, and what stands `below`.
 */
async function viewOf(wanted) {
  const node = catalog.byUrn.get(wanted.urn);
  if (wanted.urn && !node) return { title: "Not found", above: missingView(wanted.urn) };
  if (catalog.change) return changeView(node);
  return node ? nodeView(node, wanted) : { title: "What is wrong now", above: await frontView() };
}

/** A view that is overtaken while it loads is dropped. */
export async function showView({ staysPut = false } = {}) {
  const showing = (latestShowing = {});
  const root = byId("view");
  root.setAttribute("aria-busy", true);
  try {
    const view = await viewOf(readAddress());
    if (showing === latestShowing) display(view, root, staysPut || remembered("keepsScroll"));
  } finally {
    if (showing === latestShowing) root.removeAttribute("aria-busy");
  }
}

function display(view, root, staysPut) {
  const focused = root.contains(document.activeElement) && document.activeElement;
  const scrolled = scrollY;
  // The graph stays in the page, so that it keeps the focus; and the page keeps its length and scroll.
  underneath.style.minHeight = staysPut
    ? `${Math.max(0, innerHeight - underneath.getBoundingClientRect().top - 24)}px`
    : "";
  put(above, view.above);
  put(underneath, view.below);
  if (!above.isConnected) put(root, above, underneath);
  if (view.scene && !graph.element.isConnected) above.after(graph.element);
  if (view.scene) graph.show(view.scene, view.current);
  else graph.element.remove();
  document.title = `${view.title} · lineferry`;
  finder.highlight(view.target);
  scrollTo(0, staysPut ? scrolled : 0);
  // What had the focus is gone, and the keyboard needs a place to go on from.
  if (focused && !focused.isConnected && document.activeElement === document.body) {
    if (byId(focused.id)) byId(focused.id).focus({ preventScroll: true });
    else if (!staysPut) graph.focus();
  }
}

/** Show something in place of any view, such as the form for the token. */
export function showOnly(content) {
  latestShowing = null;
  byId("view").removeAttribute("aria-busy");
  put(byId("view"), content);
}
