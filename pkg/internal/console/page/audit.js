import { changed, isBackwards, parameters, pinned, searchOf } from "./audit-address.js";
import { chart } from "./audit-chart.js";
import { filters } from "./audit-filters.js";
import { list } from "./audit-list.js";
import { failure } from "./audit-parts.js";
import { storyPanel } from "./audit-story.js";
import { el, heading, show, toast } from "./dom.js";

async function copyView() {
  try {
    await navigator.clipboard.writeText(pinned(parameters()));
    toast("Copied without the token. Add it to the end of any console's link.");
  } catch {
    toast("The browser refused to copy. Take the address from # on: that part has no token.");
  }
}

function exportLink(format, text) {
  const aim = () => (link.href = `api/audit/export?${changed(searchOf(parameters()), { format })}`);
  const link = el("a", { id: `export-${format}`, class: "log-button", download: true, click: aim, pointerdown: aim }, text);
  aim();
  return link;
}

export function audit(main, signal) {
  const [form, updateForm] = filters();
  const [panel, openStory] = storyPanel(signal);
  const results = el("div", {});
  let search;
  let searching;

  // Opening and closing a record leaves the list as it is.
  function followAddress() {
    const params = changed(parameters(), { record: "" });
    if (params.toString() !== search) {
      search = params.toString();
      searching?.abort();
      searching = new AbortController();
      const until = AbortSignal.any([signal, searching.signal]);
      updateForm(params);
      if (isBackwards(params)) show(results, failure("“Before” is earlier than “From”. Change one of them, or choose a span."));
      else show(results, chart(params, until), list(params, until));
    }
    openStory(parameters().get("record"));
  }

  const copy = el("button", { id: "copy-view", click: copyView }, "Copy view");
  const actions = el("div", { class: "log-actions" }, copy, exportLink("jsonl", "Export JSON Lines"), exportLink("csv", "Export CSV"));
  show(main, el("div", { class: "log-top" }, heading("Audit", "Who called what, and which rule decided."), actions), form, results, panel);
  addEventListener("hashchange", followAddress, { signal });
  followAddress();
}
