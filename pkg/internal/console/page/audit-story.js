import { get } from "./api.js";
import { auditLink, between, linkHere } from "./audit-address.js";
import { failure, moment, quiet, repeat, tag, unansweredBecause, verdictOf } from "./audit-parts.js";
import { code, el, plural, show } from "./dom.js";
import { command, fact, facts, section } from "./parts.js";

const halfHour = 1_800_000;

const counted = (found = {}) => Object.entries(found).map(([kind, count]) => `${count} ${kind}`).join(", ");
const recordLink = (id, text) => el("a", { href: linkHere({ record: id }) }, text);

function timeline(rows) {
  const item = (row) => el("li", {}, recordLink(row.id, moment(row.time)), code(row.name), el("span", { class: "log-result" }, verdictOf(row)));
  return rows.length && el("ol", { class: "log-timeline" }, rows.map(item));
}

function ending({ row, record }) {
  if (row.running) return "Not yet: the call is running.";
  if (record.phase === "start") return "Not known. The log has no end record, so the server may have acted.";
  if (record.outcome === "denied") return "Refused by the gate.";
  return record.phase === "end" && `${record.outcome}, after ${(record.duration_ms ?? 0).toLocaleString()} ms, with ${plural(record.result_bytes ?? 0, "byte")}`;
}

function who({ row, record, forwarded }) {
  const time = Date.parse(row.time);
  const around = (name, value, text = value) =>
    value && el("a", { href: auditLink({ [name]: value, ...between(time - halfHour, time + halfHour) }), title: "Calls in the hour around this one" }, text);
  return facts(
    fact("Time", moment(row.time), el("small", {}, row.time)),
    fact("User", around("user", record.user)),
    fact("Server", around("server", record.server)),
    fact("Host", around("host", record.host)),
    fact("Client", [record.client, record.address].filter(Boolean).join(" at ")),
    fact("Forwarded", forwarded && moment(forwarded)),
    fact("Ended", ending({ row, record })),
    fact("Caused by", record.call && recordLink(record.call, record.call)),
    fact("Detail", record.detail),
    fact("Trace", record.trace_id && code(record.trace_id)),
  );
}

function why({ row, record, events }) {
  const layer = (name) => quiet(name ? ` in the baseline ${name}` : " in the main bundle");
  const rule = ({ name, place, message, layer: baseline }) =>
    fact("Rule", code(name), " at ", code(place), layer(baseline), message && el("q", {}, message));
  const answers = events.filter(({ event }) => event === "approval");
  const answer = ({ decision, by, time }) => fact(decision === "allow" ? "Approved by" : "Declined by", by, " ", quiet(moment(time)));
  return facts(
    fact("Reason", record.reason && [code(record.reason), record.layer && layer(record.layer)]),
    fact("Policy said", record.policy_reason && code(record.policy_reason)),
    (record.rules ?? []).map(rule),
    fact("Row", record.approved_by && `${record.risk ?? "no"} risk, reviewed by ${record.approved_by}`),
    answers.map(answer),
    fact(row.event ? "By" : "Approved by", !answers.length && record.by),
    (record.warnings ?? []).map((warning) => fact("Warning", warning)),
    fact("Revision", record.revision && code(record.revision)),
    Object.entries(record.baselines ?? {}).map(([name, revision]) => fact("Baseline", `${name} at `, code(revision))),
  );
}

function shadowSaid({ unanswered, decision, reason, rule, revision, enforced_reason: enforced }) {
  if (unanswered) return el("p", {}, `It gave no answer: ${unansweredBecause[unanswered] ?? unanswered}.`);
  return facts(
    fact("Would say", tag(decision === "allow" ? "good" : "bad", decision), reason !== "allowed" && code(reason), enforced && quiet(` instead of ${enforced}`)),
    fact("Rule", rule && code(rule)),
    fact("Revision", revision && code(revision)),
  );
}

// The id comes from the log, so only one that is a plain word goes into a command.
function explaining({ record, folder }) {
  const id = /^\w+$/.test(record.id) ? record.id : "ID";
  return ["mcpgate explain", id, folder].filter(Boolean).join(" ");
}

function body(story) {
  const { record, args, shadow, events, connections, before, json } = story;
  const redactions = facts(
    fact("In arguments", counted(record.found)),
    fact("In the result", counted(record.result_found)),
    fact("Not logged", record.redacted?.length && code(record.redacted.join(", "))),
  );
  return [
    who(story),
    section("Decision", why(story)),
    section("Arguments", args && el("pre", {}, args)),
    section("Detections and redactions", redactions),
    section("Shadow bundle", shadow && shadowSaid(shadow)),
    section("Events", timeline(events)),
    section("Its server's connections while it ran", timeline(connections)),
    record.user && section("The user's calls just before it", timeline(before) || el("p", {}, quiet("None in the hour before."))),
    !record.event && section("To decide it again", command(explaining(story))),
    el("details", {}, el("summary", {}, "The whole record"), el("pre", {}, json)),
  ];
}

// storyPanel returns a dialog, and a function that shows the record with an id in it, or closes it for none.
export function storyPanel(pageSignal) {
  const title = el("div", { class: "log-story-title" });
  const content = el("div", { class: "log-story-body", tabindex: 0 });
  const leave = () => (location.hash = linkHere({ record: "" }));
  const close = el("button", { id: "close-story", click: leave }, "Close");
  const panel = el(
    "dialog",
    { class: "log-story", "aria-label": "Record", cancel: leave, click: ({ target }) => target === panel && leave() },
    el("div", { class: "log-story-head" }, title, close),
    content,
  );
  let reading;

  function open(id) {
    reading?.abort();
    if (!id) return panel.close();
    reading = new AbortController();
    const signal = AbortSignal.any([pageSignal, reading.signal]);
    show(title, el("h2", {}, "Loading…"));
    show(content);
    if (!panel.open) panel.showModal();
    content.focus(); // and not Close, which the Enter that opened the record could press

    let drawn;
    repeat(signal, async () => {
      try {
        const story = await get(`audit/story?${new URLSearchParams({ id })}`, signal);
        if (JSON.stringify(story) === drawn) return;
        drawn = JSON.stringify(story);
        show(title, el("h2", {}, code(story.row.name || story.row.event)), el("p", { class: "log-result" }, verdictOf(story.row)));
        show(content, body(story));
      } catch (error) {
        if (signal.aborted || drawn) return;
        show(title, el("h2", {}, code(id)));
        show(content, failure(error.message));
      }
    });
  }
  return [panel, open];
}
