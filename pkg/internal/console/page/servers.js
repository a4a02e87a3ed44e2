import { act } from "./api.js";
import { badge, clock, code, dialog, el, empty, heading, plural, show, stackingTable, svg } from "./dom.js";
import { chips, command, fact, facts, section } from "./parts.js";
import { shownHost, watchSource } from "./source.js";

const turn = ({ server, offer }, host, on) => act("switch", { server, offer, host, on }, `${server} is ${on ? "on" : "off"}.`);

function describeOffer({ names, basis }) {
  if (!names.length) return "The model will get nothing from it.";
  const count = plural(names.length, "name");
  if (basis === "unseen") return `The model will get at most ${count}. The server has not been seen running, and any definition that has changed stays hidden.`;
  return `The model will get ${count}, going by what the server offered when it last ran.`;
}

function askConsent(server) {
  const { names, withheld } = server;
  const host = shownHost;
  // The dialog may open under the second click of a double click on the switch.
  const consent = (click) => click.detail < 2 && turn(server, host, true);
  const row = ({ name, kind, risk, approved_by }) => [[code(name), kind !== "tool" && el("span", { class: "kind" }, kind)], badge(risk), approved_by];
  dialog(
    `Turn on ${server.server}?`,
    [
      el("p", {}, describeOffer(server)),
      names.length && stackingTable(["Name", "Risk", "Approved by"], names.map(row)),
      withheld.length && section("Hidden until reviewed again", el("p", {}, "These have changed, or are gone."), el("div", { id: "withheld" }, chips(withheld))),
    ],
    el("button", { id: "consent", class: "primary", click: consent }, "Turn on"),
  );
}

const levels = {
  full: "It reaches only the files and hosts that its table lists.",
  shield: "It can't reach the gate's files or other processes. Its other files and its network are open.",
  none: "Nothing confines it.",
};

const refusedHost = ({ destination, why, time, command: allowing }) =>
  el("li", {}, code(destination), el("small", {}, `${clock(time)} · ${why}`), allowing && command(allowing));

function showSandbox({ server, sandbox: { in_force, shortfall, table, refused } }) {
  dialog(`The sandbox of ${server}`, [
    el("p", {}, levels[in_force] ?? "None is in force, because the server is not running."),
    shortfall && el("p", { class: "warning" }, shortfall),
    facts(fact("Reads", chips(table?.read)), fact("Writes", chips(table?.write)), fact("Connects to", chips(table?.net))),
    refused.length && section("Refused hosts", el("p", {}, "The server chose these names. Allow only one that you know it needs."), el("ul", { class: "items" }, refused.map(refusedHost))),
  ]);
}

function sandboxCell(server) {
  const { in_force, remote, shortfall, refused } = server.sandbox;
  if (remote) return el("span", { class: "quiet" }, "remote");
  if (!server.admitted && !shortfall) return "–";
  const open = el("button", { id: `sandbox-${server.server}`, class: "link", click: () => showSandbox(server) }, in_force || "not running");
  return [
    open,
    refused.length && el("small", { class: "warning" }, `${plural(refused.length, "host")} refused`),
    shortfall && el("small", { class: "warning" }, "less than it should be"),
  ];
}

const share = (part, whole) =>
  svg("svg", { class: "share", viewBox: `0 0 ${whole} 1`, preserveAspectRatio: "none", "aria-hidden": "true" }, svg("rect", { width: part, height: 1 }));

function toolsCell({ admitted, basis, tools }) {
  if (!admitted) return "–";
  const { allowed = 0, denied = 0, changed = 0, unreviewed = 0 } = tools;
  if (basis === "unseen") return [`${plural(allowed, "tool")} in its table`, el("small", {}, "not seen running")];
  const offered = allowed + denied + changed + unreviewed;
  const drift = ["changed", "unreviewed", "gone"].filter((status) => tools[status]).map((status) => `${tools[status]} ${status}`);
  return [
    share(allowed, offered || 1),
    `${allowed} of ${plural(offered, "tool")}`,
    drift.length && el("small", { class: "warning" }, drift.join(", ")),
    basis !== "live" && el("small", {}, "when it last ran"),
  ];
}

function row(server) {
  const toggle = el("button", {
    id: `switch-${server.server}`,
    role: "switch",
    "aria-label": server.server,
    "aria-checked": String(server.enabled && server.admitted),
    disabled: !server.admitted,
    click: () => (server.enabled ? turn(server, shownHost, false) : askConsent(server)),
  });
  return [
    [el("strong", {}, server.server), server.runs_for && el("small", {}, `as it runs for ${server.runs_for}`)],
    [badge(server.state), server.detail && el("small", {}, server.detail)],
    toolsCell(server),
    sandboxCell(server),
    server.approved_by || "nobody",
    toggle,
  ];
}

export function servers(main, signal) {
  const list = el("div", { id: "servers" });
  const source = watchSource("servers", signal, ({ servers: all }) => {
    if (all.length) show(list, stackingTable(["Server", "State", "Allowed", "Sandbox", "Admitted by", "On"], all.map(row)));
    else show(list, empty("No servers yet", "Add one to ", code("mcp.json"), ", then run ", code("mcpgate snapshot"), " and ", code("mcpgate accept"), "."));
  });
  show(main, heading("Servers", "Policy admits a server. Your switch can only turn it off, in running hosts too."), source, list);
}
