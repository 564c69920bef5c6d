// The heading above the graph and the cards below it, for the chosen node.

const DATAHUB_PAGES = { table: "dataset", task: "tasks", dashboard: "dashboard" };
const RUN_WORDS = { success: "succeeded", failure: "failed", skipped: "skipped", up_for_retry: "failed" };
const LONGEST_LEAD = 240;
const MOST_NEIGHBOURS_LISTED = 100;

function tallyOfKinds(some) {
  const count = (kind) => [...some].filter((node) => node.kind === kind).length;
  const tallies = Object.keys(DATAHUB_PAGES).filter(count).map((kind) => counted(count(kind), kind));
  return new Intl.ListFormat("en-GB").format(tallies);
}

function warning(node) {
  const below = isFailing(node) ? everything("downstream", node) : new Set();
  below.delete(node);
  const culprit = nodes[node.culprit] ?? (!node.health && belowAFailure.has(node) && firstFailureAbove(node));
  const sentences = present([
    culprit && h("span", {}, "A check fails upstream, first at ", nodeLink(culprit), ". "),
    below.size > 0 && h("span", {}, `This table fails, which puts ${tallyOfKinds(below)} at risk.`),
  ]);
  return sentences.length > 0 && h("p", { id: "warning" }, mark("risk"), h("span", {}, sentences));
}

function firstFailureAbove(node) {
  const nearest = [...everything("upstream", node)].find(isFailing);
  return nodes[nearest.culprit] ?? nearest;
}

function sourceLink(node) {
  const tool = node.platform[0].toUpperCase() + node.platform.slice(1);
  return outLink(node.url, node.kind === "task" ? `Open in ${tool}` : `Open ${node.kind === "table" ? "source" : node.kind}`);
}

function showHeading(node) {
  const { description } = schemaOf(node.number);
  const state = stateOf(node);
  const inDataHub = `${index.datahub}/${DATAHUB_PAGES[node.kind]}/${encodeURIComponent(node.urn)}`;
  const name = splitName(node)[1];
  const fact = (label, value) => value && h("span", {}, `${label} `, h("b", {}, value));
  const lead = description.length > LONGEST_LEAD ? `${description.slice(0, LONGEST_LEAD)}…` : description;
  byId("heading").replaceChildren(
    ...present([
      h(
        "div",
        { class: "title" },
        h("h1", {}, h("span", {}, breakable(node.name.slice(0, -name.length))), name),
        h("span", { class: `pill ${state}` }, mark(state), STATES[state].words),
        h("div", { class: "links" }, sourceLink(node), outLink(inDataHub, "Open in DataHub")),
      ),
      h(
        "p",
        { class: "facts" },
        fact("Platform", node.platform),
        fact("Owner", node.owners?.join(", ")),
        fact("Last run", RUN_WORDS[node.lastRun]),
        fact("Error", node.failedRuns?.join("; ")),
        (node.tags ?? []).map((tag) => h("span", { class: "tag" }, tag)),
        lead && h("span", { id: "description" }, lead),
      ),
      warning(node),
    ]),
  );
}

function columnsCard(node, chosen) {
  const { columns } = schemaOf(node.number);
  const ends = [...edgesInto(node).map((edge) => edge.to), ...edgesOutOf(node).map((edge) => edge.from)];
  const deciding = indirectUses(node).flatMap(([, pairs]) => pairs.map(([name]) => name));
  const traced = new Set([...ends, ...deciding].map((name) => name.toLowerCase()));
  const rows = columns.map(([name, type, description]) => {
    const current = Boolean(chosen) && sameColumn(name, chosen);
    const label = traced.has(name.toLowerCase()) ? h("a", { href: address(node, name) }, name) : name;
    const cells = [h("code", {}, label), h("code", { class: "type" }, type), description && h("small", {}, description)];
    return h("li", { "aria-current": current }, cells);
  });
  return h(
    "section",
    { class: "card", id: "columns" },
    cardHead("Columns", traced.size > 0 && "Choose one to follow it"),
    rows.length ? h("ul", {}, rows) : h("p", { class: "nothing" }, "No tool has described its columns."),
  );
}

function neighboursCard(title, some) {
  const listed = some.slice(0, MOST_NEIGHBOURS_LISTED);
  const note = listed.length < some.length && `${listed.length} of ${some.length.toLocaleString("en")}`;
  const items = listed.map((node) => h("li", {}, mark(stateOf(node)), nodeLink(node)));
  return some.length > 0 && h("section", { class: "card" }, cardHead(title, note), h("ul", {}, items));
}

function textCard(title, tag, text) {
  return text && h("section", { class: "card wide" }, cardHead(title), h(tag, { class: "text" }, text));
}

let nodeInHeading;

async function showDetails(node, column) {
  showHeading(node);
  nodeInHeading = node;
  const { checks, sql } = await detailsOf(node.number);
  if (node !== nodeInHeading) return;
  const { description } = schemaOf(node.number);
  const cards =
    node.kind === "table"
      ? [checksCard(checks), columnsCard(node, column)]
      : [neighboursCard("Reads", node.upstream), neighboursCard("Writes", node.downstream)];
  byId("details").replaceChildren(
    ...present([
      cards,
      textCard("Description", "p", description.length > LONGEST_LEAD && description),
      textCard("SQL", "pre", sql),
      h("p", { class: "urn wide" }, node.urn),
    ]),
  );
}
