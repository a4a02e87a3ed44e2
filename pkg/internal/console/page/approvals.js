import { follow, watch } from "./api.js";
import { waitingCalls } from "./calls.js";
import { badge, clock, code, el, empty, heading, show, stackingTable } from "./dom.js";
import { section } from "./parts.js";

const answerRow = ({ time, name, user, by, approved }) => [code(name), badge(approved ? "approved" : "declined"), by, user, clock(time)];

const unreadable = (error) =>
  el(
    "div",
    { class: "card empty broken" },
    el("h2", {}, "The state database can't be read"),
    el("p", {}, "Calls may be waiting, and none can be approved. ", code("mcpgate doctor"), " checks it."),
    el("pre", {}, error),
  );

export function approvals(main, signal) {
  const none = empty("No call is waiting", "A destructive call, or one that an ", code("ask"), " rule holds, appears here until someone answers it.");
  const [list, update] = waitingCalls(none);
  const problem = el("div", {});
  const answers = el("div", { id: "answers" });
  show(main, heading("Approvals", "An approval lets this user make this call, with exactly these arguments, once."), problem, list, answers);

  watch("overview", signal, (overview) => {
    if (!overview) return;
    show(problem, overview.state_error && unreadable(overview.state_error));
    list.hidden = Boolean(overview.state_error);
    if (!list.hidden) update(overview.approvals);
  });
  follow("answers", signal, (latest) => {
    show(answers, latest.length && section("Latest answers", stackingTable(["Call", "Answer", "By", "Caller", "At"], latest.reverse().map(answerRow))));
  });
}
