// What the audit page, a record's story and the rollout page say in the same way.
import { code, el, plural } from "./dom.js";

const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const thisYear = new Intl.DateTimeFormat([], { month: "short", day: "numeric", ...clock });
const otherYear = new Intl.DateTimeFormat([], { year: "numeric", month: "short", day: "numeric", ...clock });
const relative = new Intl.RelativeTimeFormat([]);

export function moment(time) {
  const date = new Date(time);
  return (date.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(date);
}

export function fromNow(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const [unit, size] = [["day", 86_400], ["hour", 3600], ["minute", 60]].find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 1];
  return relative.format(Math.round(seconds / size), unit);
}

export const tag = (tone, text) => el("span", { class: `badge log-tag tone-${tone}` }, text);
export const quiet = (text) => el("span", { class: "quiet" }, text);
export const failure = (message) => el("p", { class: "log-notice tone-bad", role: "alert" }, message);
export const machine = (host) => host.split("/")[0];

// Why the shadow bundle gave no answer.
export const unansweredBecause = {
  late: "its answer came too late to be recorded",
  busy: "it was too slow to keep up",
  no_bundle: "it could not be loaded",
  failed: "mcpgate could not gather its facts",
};

// verdict returns a tone, a word and a remark for a row of the log.
function verdict({ event, decision, reason, outcome, by, running, answer }) {
  const allowed = decision === "allow";
  if (event === "approval") return [allowed ? "good" : "bad", allowed ? "approved" : "declined", `by ${by}`];
  if (event) return [decision === "deny" ? "bad" : "plain", "event", by ? `${event} by ${by}` : event];
  if (running) return ["live", "running", "no answer yet"];
  if (answer?.decision === "deny") return ["bad", "declined", `by ${answer.by}`];
  if (answer) return ["warn", "held", `then approved by ${answer.by}`];
  if (!allowed) return [...(reason === "approval_required" ? ["warn", "held"] : ["bad", "denied"]), reason];
  if (outcome === "unknown") return ["warn", "unknown", "the server may have acted"];
  return [outcome === "ok" ? "good" : "warn", "allowed", by ? `${outcome}, approved by ${by}` : outcome];
}

export function verdictOf(row) {
  const [tone, word, remark] = verdict(row);
  return [tag(tone, word), row.warned && tag("warn", "warning"), row.differs && tag("live", "shadow"), quiet(remark)].filter(Boolean);
}

export function damageNotice({ lines, places }) {
  if (!lines) return null;
  return el(
    "details",
    { class: "log-notice tone-warn", id: "damage" },
    el("summary", {}, `The log has ${plural(lines, "damaged line")}, so calls may be missing here.`),
    el("ul", {}, places.map(({ file, line }) => el("li", {}, code(`${file}:${line}`)))),
    el("p", {}, "Run ", code("mcpgate audit verify"), " to check the whole log."),
  );
}

// repeat calls work until the signal ends. It rests ten times as long as the work took, since a large search costs a core.
export async function repeat(signal, work) {
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const began = performance.now();
    if (isFirst || !document.hidden) await work();
    await new Promise((resolve) => setTimeout(resolve, Math.max(1000, 10 * (performance.now() - began))));
  }
}
