import { get } from "./api.js";
import { auditLink, changed, lastOf, parameters, searchOf, spans } from "./audit-address.js";
import { damageNotice, failure, fromNow, machine, moment, quiet, tag, unansweredBecause } from "./audit-parts.js";
import { choice, code, el, heading, plural, show, stackingTable } from "./dom.js";

const week = 7 * 86_400_000;
const shownRows = 200;
const otherNames = "(others)"; // the group of all names past the log's limit

const when = (time) => el("time", { datetime: time, title: moment(time) }, fromNow(time));
const some = (names) => names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
const none = (...text) => el("p", { class: "card log-none" }, text);

// grid is a table that shows its first rows, and the rest on request.
function grid(columns, items, cellsOf) {
  const table = (shown) => stackingTable(columns, shown.map(cellsOf));
  const showAll = () => show(node, table(items));
  const more = items.length > shownRows && el("button", { click: showAll }, `Show all ${items.length.toLocaleString()}`);
  const node = el("div", { class: "log-grid" }, table(items.slice(0, shownRows)), more);
  return node;
}

// usage returns the cells that a group of warnings and one of differences both have.
function usage({ name, calls, users, last }, filter) {
  const href = auditLink({ name: name !== otherNames && name, events: "1", ...filter });
  return [el("a", { href }, plural(calls, "call")), some(users), when(last)];
}

function warnings({ warnings: groups, warned, calls }, last) {
  if (!groups.length && !calls) return none("The log has no call in this span of time.");
  if (!groups.length) return none(`No warn rule held for any of ${plural(calls, "call")}.`);
  const cells = (group) => [group.warning, code(group.name), ...usage(group, { warning: group.warning, last })];
  return [el("p", {}, `A warn rule held ${plural(warned, "time")} in ${plural(calls, "call")}.`), grid(["Warning", "Name", "Calls", "Users", "Last"], groups, cells)];
}

function differences({ differences: groups, unanswered, calls }, last) {
  const gaps = Object.entries(unanswered).map(([cause, count]) =>
    el("p", { class: "log-notice tone-warn" }, `It gave no answer for ${plural(count, "call")}: ${unansweredBecause[cause] ?? cause}.`),
  );
  if (!groups.length) return [...gaps, none("No difference is recorded. A host asks a shadow bundle only if its settings have ", code("policy.shadow"), ".")];
  const reason = (text) => tag(text === "allowed" ? "good" : "bad", text);
  const cells = (group) => [
    code(group.name),
    [reason(group.enforced), "→ ", reason(group.shadow), el("small", {}, [group.rule, group.revision].filter(Boolean).join(" in "))],
    ...usage(group, { difference: group.label, last }),
  ];
  const differing = groups.reduce((sum, group) => sum + group.calls, 0);
  const lead = el("p", {}, `The shadow bundle differs on ${differing.toLocaleString()} of ${plural(calls, "call")}.`);
  return [lead, ...gaps, grid(["Name", "Enforced → shadow", "Calls", "Users", "Last"], groups, cells)];
}

function expiries(all) {
  if (!all.length) return none("Nothing in the policy's tables expires.");
  function cells({ kind, server, name, uri, expires, for: people, approved_by: reviewer }) {
    const left = Date.parse(expires) - Date.now();
    const tone = left <= 0 ? "bad" : left < week ? "warn" : "plain";
    const subject = uri ?? (name ? `${server}.${name}` : server);
    const link = el("a", { href: auditLink({ server, name, last: "30d" }) }, code(subject));
    return [link, kind, [tag(tone, `${left <= 0 ? "expired " : ""}${fromNow(expires)}`), el("small", {}, moment(expires))], some(people) || quiet("the server's users"), reviewer];
  }
  const advice = all.some(({ kind }) => kind === "trial") && el("p", {}, code("mcpgate propose"), " says which trials to keep.");
  return [advice, grid(["Name", "Kind", "Expires", "For", "Reviewed by"], all, cells)];
}

function hosts(all) {
  if (!all.length) return none("The log has no host's records or status.");
  const revisionOf = (host) => host.revisions.main || "none";
  const groups = [...Map.groupBy(all, revisionOf)].sort(([, a], [, b]) => b.length - a.length);
  const share = ([revision, members]) =>
    el("li", { title: revision }, code(revision), el("progress", { max: all.length, value: members.length, "aria-hidden": "true" }), quiet(plural(members.length, "host")));
  const cells = (host) => [
    [host.host ? el("a", { href: auditLink({ host: host.host, last: "7d" }), title: host.host }, machine(host.host)) : "unnamed", el("small", {}, host.version)],
    host.user,
    [code(revisionOf(host)), ...Object.entries(host.revisions).filter(([name]) => name !== "main").map(([name, at]) => el("small", {}, `${name}: ${at || "none"}`))],
    host.sandbox && tag({ full: "good", none: "warn" }[host.sandbox] ?? "plain", host.sandbox),
    [when(host.last_report), ...(host.problems ?? []).map((problem) => el("small", { class: "log-trouble" }, problem))],
  ];
  // Those on the rarest revision come first, since they are the ones to look into.
  const stragglersFirst = groups.toReversed().flatMap(([, members]) => members);
  return [el("ul", { class: "card log-shares" }, groups.map(share)), grid(["Host", "User", "Revision", "Sandbox", "Last report"], stragglersFirst, cells)];
}

export function rollout(main, signal) {
  const places = {};
  function section(id, title) {
    places[id] = el("div", {});
    return el("section", { id, class: "log-section" }, el("h2", {}, title), places[id]);
  }

  // Each part is read once, so that nothing moves under the reader.
  async function fill(id, answer, draw) {
    show(places[id], none("Reading…"));
    try {
      show(places[id], draw(await answer));
    } catch (error) {
      if (error.name !== "AbortError") show(places[id], failure(error.message));
    }
  }

  const damage = el("div", {});
  const picker = el("div", { class: "log-actions" });
  let reading;
  function followAddress() {
    reading?.abort();
    reading = new AbortController();
    const last = lastOf(parameters(), "7d") || "7d";
    const findings = get(`rollout/findings?${searchOf(changed("", { last }))}`, AbortSignal.any([signal, reading.signal]));
    show(picker, choice("span", spans, last, (chosen) => (location.hash = `#rollout?last=${chosen}`)));
    fill("warnings", findings, (found) => {
      show(damage, damageNotice(found.damage));
      return warnings(found, last);
    });
    fill("differences", findings, (found) => differences(found, last));
  }

  show(
    main,
    el("div", { class: "log-top" }, heading("Rollout", "What a change would do, what is about to end, and who has it."), picker),
    damage,
    section("warnings", "Warnings"),
    section("differences", "Shadow differences"),
    section("expiries", "Trials and exceptions"),
    section("hosts", "Hosts"),
  );
  addEventListener("hashchange", followAddress, { signal });
  followAddress();
  fill("expiries", get("rollout/expiries", signal), expiries);
  fill("hosts", get("rollout/hosts", signal), hosts);
}
