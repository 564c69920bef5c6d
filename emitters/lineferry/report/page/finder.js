// The counts at the top, the search box, and the list that both narrow.

import { address } from "./address.js";
import { breakable, byId, h, inSteps, joined, put } from "./elements.js";
import { captionOf } from "./names.js";
import { byUrgency, catalog, isOnlyAtRisk } from "./nodes.js";
import { learnSchemas, search } from "./search.js";
import { source } from "./source.js";
import { STATES, STATE_ORDER, mark, stateText, tallyOfStates, toneOf, wordsOf } from "./states.js";
import { count, counted } from "./words.js";

const COUNTED_STATES = STATE_ORDER.filter((state) => STATES[state].means);
const TYPING_MILLIS = 80;

export function isCountedAs(node, state) {
  if (state === "risk") return isOnlyAtRisk(node) && node.kind !== "task";
  return node.state === state && (node.kind === "table" || state === "failed" || Boolean(node.effect));
}

const chipWords = (state, number) =>
  state === "failed" ? counted(number, "failed task") : `${count(number)} ${STATES[state].words}`;

export class Finder {
  input = byId("search");
  #filter = null;
  #current = null;
  #timer;
  #schemas = null;
  #problem = null;

  constructor() {
    const nav = this.input.closest("nav");
    this.input.addEventListener("focus", () => this.#loadSchemas());
    this.input.addEventListener("input", () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#list(), TYPING_MILLIS);
    });
    nav.addEventListener("keydown", (event) => this.#press(event));
    // On a phone the list covers the view, so it closes once something is chosen.
    this.input.addEventListener("click", () => nav.classList.add("open"));
    byId("results").addEventListener(
      "click",
      ({ target }) => target.closest("a") && nav.classList.remove("open"),
    );
  }

  /** Start again on a new catalog. */
  reset() {
    this.#schemas = null;
    this.input.closest("nav").hidden = false;
    this.#count();
    this.#list(false);
  }

  /** The next search loads the columns again, and meanwhile uses those that it has. */
  expireSchemas() {
    this.#schemas = null;
  }

  narrowTo(state) {
    this.#filter = state;
    for (const chip of byId("tally").children) chip.setAttribute("aria-pressed", chip.value === state);
    this.#list();
  }

  highlight(target) {
    this.#current = target && address(target);
    for (const link of this.#links())
      link.setAttribute("aria-current", link.getAttribute("href") === this.#current);
  }

  #links() {
    return [...byId("results").querySelectorAll("a")];
  }

  #count() {
    const states = catalog.change
      ? tallyOfStates(catalog.nodes.filter((node) => node.effect)).map(([state]) => state)
      : COUNTED_STATES;
    const chips = states.map((state) => {
      const number = catalog.nodes.filter((node) => isCountedAs(node, state)).length;
      const onclick = () => this.narrowTo(this.#filter === state ? null : state);
      const attributes = {
        class: ["chip", toneOf(state)],
        value: state,
        title: STATES[state].means,
        "aria-pressed": state === this.#filter,
        onclick,
      };
      return (
        (number > 0 || state === this.#filter) &&
        h("button", attributes, mark(state), chipWords(state, number))
      );
    });
    put(byId("tally"), chips);
  }

  #loadSchemas() {
    const { nodes } = catalog;
    const load = async () => {
      try {
        learnSchemas(nodes, await source.allSchemas(nodes));
        this.#problem = null;
      } catch (error) {
        this.#problem = error.message;
      }
      if (this.input.value.trim()) this.#list(false);
      if (this.#problem) this.#schemas = null;
    };
    return (this.#schemas ??= load());
  }

  #list(opens = true) {
    clearTimeout(this.#timer);
    const text = this.input.value.trim();
    const nodes = this.#filter
      ? catalog.nodes.filter((node) => isCountedAs(node, this.#filter))
      : catalog.nodes;
    if (text) this.#loadSchemas();
    const hits = text ? search(nodes, text) : nodes.toSorted(byUrgency).map((node) => ({ node }));
    const focused = this.#links()
      .find((link) => link === document.activeElement)
      ?.getAttribute("href");
    const list = h("div");
    put(
      byId("results"),
      list,
      inSteps(list, hits, (hit) => this.#row(hit), 60),
    );
    put(byId("found"), this.#summary(text, hits.length));
    this.#links()
      .find((link) => link.getAttribute("href") === focused)
      ?.focus();
    if (opens) {
      byId("results").scrollTop = 0;
      this.input.closest("nav").classList.toggle("open", Boolean(text || this.#filter));
    }
  }

  #summary(text, number) {
    const state = this.#filter && (this.#filter === "failed" ? "a failed task" : STATES[this.#filter].words);
    const clear =
      state &&
      h(
        "button",
        { class: "link", onclick: () => this.narrowTo(null) },
        text ? "Search everything" : "Show all",
      );
    if (!text)
      return state ? [h("span", {}, `Only ${chipWords(this.#filter, number)}`), clear] : "Worst first";
    const hasColumns = catalog.nodes[0]?.described;
    const rest = hasColumns
      ? ""
      : this.#problem
        ? `; columns were not searched. ${this.#problem}`
        : "; searching the columns…";
    const found = number ? `${count(number)} found` : "Nothing matches";
    return [h("span", {}, `${found}${state ? ` among what is ${state}` : ""}${rest}`), clear];
  }

  #row({ node, column }) {
    const href = address({ node, column });
    const isAtRisk = !column && isCountedAs(node, "risk");
    const notes = [isAtRisk && stateText("risk"), node.mutes.length > 0 && "muted"];
    return h(
      "a",
      { href, title: node.name, "aria-current": href === this.#current },
      mark(node.state),
      h("b", {}, breakable(node.short), column && h("code", {}, ".", breakable(column))),
      h(
        "small",
        {},
        joined([
          node.kind !== "dashboard" && stateText(node.state, wordsOf(node)),
          notes,
          h("span", {}, breakable(captionOf(node))),
        ]),
      ),
    );
  }

  async #press(event) {
    if (event.isComposing) return;
    if (event.key === "Enter" && event.target === this.input) {
      if (!catalog.nodes[0]?.described) await this.#loadSchemas();
      this.#list();
      this.#links()[0]?.click();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (event.target === this.input) this.#list();
      const stops = [this.input, ...this.#links()];
      stops[stops.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
    }
  }
}
