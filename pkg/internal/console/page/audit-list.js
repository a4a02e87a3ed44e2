// A click must reach the row that the person read. So rows that are shown keep their places and their nodes,
// and new ones wait behind a button.
import { get } from "./api.js";
import { filterLink, firstPage, linkHere, searchOf } from "./audit-address.js";
import { damageNotice, failure, fromNow, machine, moment, repeat, verdictOf } from "./audit-parts.js";
import { code, el, empty, plural, show } from "./dom.js";

const columns = ["Time", "User", "Name", "Result", "Host"];
const notFilters = ["last", "since", "until", "events", "older", "newer"];
const mayChange = (row) => row.running || (row.reason === "approval_required" && !row.answer);
let follows = false; // it outlasts a change of filters

class Row {
  constructor(row) {
    const href = linkHere({ record: row.id });
    const open = (event) => {
      if (event.target === link || !getSelection().isCollapsed) return;
      link.focus({ preventScroll: true });
      location.hash = href;
    };
    const link = el("a", { id: `record-${row.id}`, href, title: row.time }, moment(row.time));
    const cell = (title, content) => el("td", { title }, content);
    this.result = el("td", { class: "log-result" });
    const cells = [el("td", {}, link), cell(row.user, row.user), cell(row.name, code(row.name)), this.result, cell(row.host, machine(row.host))];
    this.node = el("tr", { click: open }, cells);
    this.update(row);
  }

  update(row) {
    if (JSON.stringify(row) === JSON.stringify(this.row)) return;
    this.row = row;
    show(this.result, verdictOf(row));
  }
}

function moveByArrow(event) {
  const row = event.target.closest("tr");
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a").focus();
}

function nothing(params, { latest }) {
  if (!latest) return empty("The log is empty", "Calls appear here as they happen.");
  const everything = params.get("last") !== "all" && el("a", { href: filterLink({ last: "all", since: "", until: "" }) }, "Search the whole log");
  const age = `The latest record is from ${fromNow(latest)}. `;
  if ([...params.keys()].every((name) => notFilters.includes(name))) return empty("No call in this span of time", age, everything);
  const advice = params.has("arg") ? "Only the arguments in a row's log_args have values in the log." : "Filters match whole values, and case counts.";
  return empty("No call matches", `${advice} ${age}`, everything);
}

function pager({ newer, older }) {
  const link = (id, text, changes) => el("a", { id, class: "log-button", href: linkHere({ ...firstPage, record: "", ...changes }) }, text);
  return [newer && link("newest", "Newest", {}), newer && link("newer", "← Newer", { newer }), older && link("older", "Older →", { older })];
}

export function list(params, signal) {
  let rows = new Map();
  let shown; // the page that is drawn
  let latest; // and the one that the console last sent

  const results = el("div", {});
  const pages = el("div", { class: "log-pager" });
  const news = el("button", { id: "news", class: "primary", hidden: true, click: showNews });
  const running = el("a", { id: "running", href: filterLink({ outcome: "unknown" }) });
  const trouble = el("span", { class: "log-trouble", role: "status" });
  const follow = el("input", { id: "follow", type: "checkbox", checked: follows, change: () => (follows = follow.checked) });
  const followLabel = el("label", { class: "log-check", title: "Adds new calls, except while you point at the list" }, follow, "Follow");

  function draw() {
    shown = latest;
    rows = new Map(shown.rows.map((row) => [row.id, new Row(row)]));
    const head = el("thead", {}, el("tr", {}, columns.map((name) => el("th", {}, name))));
    const body = el("tbody", { keydown: moveByArrow }, [...rows.values()].map(({ node }) => node));
    const table = el("div", { class: "card log-rows" }, el("table", {}, head, body));
    show(results, damageNotice(shown.damage), rows.size ? table : nothing(params, shown), pages);
    show(pages, pager(shown));
    news.hidden = true;
  }

  function showNews() {
    draw();
    results.querySelector("tbody a")?.focus({ preventScroll: true });
  }

  const ask = (search) => get(`audit/records?${search}`, signal);
  const isInUse = () => results.matches(":hover, :focus-within") || document.querySelector("dialog[open]");

  async function refresh() {
    latest = await ask(searchOf(params));
    running.textContent = latest.running ? `${plural(latest.running, "call")} running` : "";
    running.hidden = !latest.running;
    const added = latest.rows.filter(({ id }) => !rows.has(id)).length;
    const hasNews = added > 0 || latest.damage.lines !== shown?.damage.lines;
    if (!shown || (hasNews && (!rows.size || (follows && !isInUse())))) return draw();

    // A page that was reached from an older one does not take in new calls, but gets a newer page.
    if (latest.newer && !shown.newer) {
      shown.newer = latest.newer;
      show(pages, pager(shown));
    }
    const isPageFull = added === latest.rows.length && latest.older;
    news.textContent = added ? `Show ${added}${isPageFull ? "+" : ""} new` : "Show changes";
    news.hidden = !hasNews;
    const current = new Map(latest.rows.map((row) => [row.id, row]));
    for (const [id, each] of rows) {
      // A call that newer ones have pushed off this page may still end, or be answered.
      if (!current.has(id) && mayChange(each.row)) {
        current.set(id, (await ask(new URLSearchParams({ id }))).rows.find((row) => row.id === id));
      }
      each.update(current.get(id) ?? each.row);
    }
  }

  repeat(signal, async () => {
    try {
      await refresh();
      trouble.textContent = "";
    } catch (error) {
      if (shown) trouble.textContent = `Not up to date: ${error.message}`;
      else show(results, failure(error.message));
    }
  });
  return el("div", { class: "log-list" }, el("div", { class: "log-status" }, followLabel, running, trouble, news), results);
}
