import { badge, choice, code, el, empty, heading, show, stackingTable } from "./dom.js";
import { openName } from "./name.js";
import { watchSource } from "./source.js";

// What needs a reviewer comes first.
const groups = ["changed", "unreviewed", "allowed", "unavailable", "denied"];
const shownRows = 500;

function groupOf({ status, outage }) {
  if (status === "gone") return "changed";
  return status === "allowed" && outage ? "unavailable" : status;
}

function row(name) {
  const { id, kind, status, outage, risk, reason, description } = name;
  const isUnavailable = groupOf(name) === "unavailable";
  return [
    [
      el("button", { id: `name-${id}`, class: "link opener", click: () => openName(id) }, code(name.name)),
      kind !== "tool" && el("span", { class: "kind" }, kind),
      description && el("small", { class: "clamp" }, description),
    ],
    badge(isUnavailable ? outage : status),
    badge(risk),
    isUnavailable ? `${reason}, but its server is ${outage}` : reason,
  ];
}

function notice({ server, state, detail, basis }) {
  const known = basis === "unseen" ? "It has not been seen running, so any change is unknown." : "Its rows are from when it last ran.";
  return el("li", {}, el("strong", {}, server), " ", badge(state), " ", detail && `${detail}. `, known);
}

export function catalog(main, signal) {
  let names = [];
  let group = "all";
  const search = el("input", { type: "search", placeholder: "Search names", "aria-label": "Search names", input: draw });
  const tabs = el("div", {});
  const notices = el("ul", { id: "notices" });
  const list = el("div", { id: "names" });

  function showGroup(chosen) {
    group = chosen;
    draw();
  }

  function draw() {
    const having = (wanted) => names.filter((name) => wanted === "all" || groupOf(name) === wanted);
    const found = having(group).filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
    const options = ["all", ...groups].map((value) => [value, [value, el("span", { class: "tally" }, String(having(value).length))]]);
    show(tabs, choice("status", options, group, showGroup));
    if (!names.length) return show(list, empty("Nothing is on offer", "No server is up. The Servers page says why."));
    if (!found.length) return show(list, empty("No name matches", "Try another status, or a shorter search."));
    const rest = found.length > shownRows && el("small", {}, `The first ${shownRows} are shown. Search for the others.`);
    show(list, stackingTable(["Name", "Status", "Risk", "Why"], found.slice(0, shownRows).map(row)), rest);
  }

  const source = watchSource("catalog", signal, (page) => {
    names = page.names.sort((a, b) => groups.indexOf(groupOf(a)) - groups.indexOf(groupOf(b)));
    show(notices, page.servers.filter(({ basis, state }) => basis !== "live" || state !== "up").map(notice));
    draw();
  });
  const lead = "All that the servers offer, and what the policy makes of it. Descriptions are the servers' own words.";
  show(main, heading("Catalog", lead), source, notices, el("div", { class: "filters" }, tabs, search), list);
}
