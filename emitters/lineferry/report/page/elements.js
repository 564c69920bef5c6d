// Builds elements. Text only ever becomes a text node, so nobody's text can become markup.

export const byId = (id) => document.getElementById(id);

/** Nested lists as one, without what is false or empty. */
export const present = (items) => items.flat(Infinity).filter(Boolean);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((rule) => element.style.setProperty(...rule));
    else if (name === "class") element.setAttribute(name, present([value]).join(" "));
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replace the element's children. */
export function put(element, ...children) {
  element.replaceChildren();
  for (const child of present(children)) element.append(child);
  return element;
}

export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const ICONS = {
  theme: "M13.5 9.3A5.8 5.8 0 1 1 6.7 2.5a4.9 4.9 0 0 0 6.8 6.8",
  refresh: "M13.2 9.5a5.4 5.4 0 1 1-1-5M12.8 1.8v3.2H9.6",
  leave: "M6.5 2.5h-3v11h3M7 8h6.5M11 5.5 13.5 8 11 10.5",
  enlarge: "M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5l-4 4M2.5 13.5l4-4",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  out: "M6 3.5h6.5V10M12.5 3.5l-9 9",
  muted: "M4 11V7.5a4 4 0 0 1 8 0V11l1 1.2H3zM7 14.2h2M2.5 2.5l11 11",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

export const tool = (text, onclick, attributes = {}) =>
  h("button", { class: "tool", type: "button", onclick, ...attributes }, text);

export const iconTool = (name, label, onclick) =>
  tool(icon(name), onclick, { "aria-label": label, title: label });

export function outLink(url, text, kind = "out") {
  if (!/^https?:\/\//i.test(url ?? "")) return null;
  return h("a", { class: kind, href: url, target: "_blank", rel: "noopener noreferrer" }, text, icon("out"));
}

/** A long name wraps between its words, and is never cut: its end may be all that sets it apart. */
export const breakable = (name) => name.split(/(?<=[_./-])(?![_./-])/).map((word) => [word, h("wbr")]);

/** The items with a separator between each two. */
export const joined = (items, separator = " · ") =>
  present(items).map((item, at) => [at > 0 && separator, item]);

export function card(id, title, note, ...content) {
  const head = h("div", { class: "card-head" }, h("h2", {}, title), h("span", {}, note));
  return h("section", { class: "card", id }, head, content);
}

export const nothing = (...words) => h("p", { class: "nothing" }, words);

/** Fill `list` with the first few items, and return the button that adds more of them. */
export function inSteps(list, items, draw, step) {
  let shown = 0;
  const button = h("button", { class: "show-more", type: "button", onclick: () => add(step * 5) });
  function add(count) {
    list.append(...present(items.slice(shown, shown + count).map(draw)));
    shown = Math.min(items.length, shown + count);
    button.hidden = shown === items.length;
    button.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
  }
  put(list);
  add(step);
  return button;
}

export function steppedList(attributes, items, draw, step) {
  const list = h("ul", attributes);
  return [list, inSteps(list, items, draw, step)];
}

export function choice(label, options, value, onchange) {
  const listed = options.map(([key, text]) => h("option", { value: key }, text));
  const select = h("select", { "aria-label": label, onchange: () => onchange(select.value) }, listed);
  select.value = options.some(([key]) => key === value) ? value : options[0][0];
  return select;
}
