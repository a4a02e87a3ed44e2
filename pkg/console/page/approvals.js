import { act, watch } from "./api.js";
import { code, el, empty, heading, show } from "./dom.js";

function card({ id, user, name, args, reasons, expires }) {
  const answer = (yes, done) => () => act("approval", { id, yes }, done);
  return el(
    "article",
    { class: "card approval" },
    el("h2", {}, `${user} wants to call `, code(name)),
    el("p", {}, `Held because ${reasons.join("; ")}.`),
    el("pre", {}, args),
    el(
      "footer",
      {},
      el("small", {}, `Waits until ${new Date(expires).toLocaleTimeString([], { timeStyle: "short" })}`),
      el("button", { id: `decline-${id}`, click: answer(false, "Declined.") }, "Decline"),
      el("button", { id: `approve-${id}`, class: "primary", click: answer(true, "Approved. The same call now passes once.") }, "Approve once"),
    ),
  );
}

export function approvals(main, signal) {
  const list = el("div", {});
  show(main, heading("Approvals", "An approval lets this user make this call, with exactly these arguments, once."), list);
  let last;
  watch("overview", signal, (overview) => {
    if (!overview || JSON.stringify(overview.approvals) === last) return;
    last = JSON.stringify(overview.approvals);
    const none = empty("No call is waiting", "A destructive call, or one that an ", code("ask"), " rule holds, appears here until someone answers it.");
    show(list, overview.approvals.length ? overview.approvals.map(card) : none);
  });
}
