// The dialog that a row of the catalog opens to.
import { get } from "./api.js";
import { badge, dialog, el, toast } from "./dom.js";
import { chips, command, fact, facts, section } from "./parts.js";
import { shownHost } from "./source.js";

const tags = { kept: "span", removed: "del", added: "ins" };

function change({ text, spans, direction }) {
  const words = spans?.flatMap((span) => [el(tags[span.edit], {}, span.text), " "]);
  return el("li", {}, text, " ", badge(direction), words && el("p", { class: "diff" }, words));
}

function changes(name) {
  if (name.unrecorded) return el("p", {}, "The bundle doesn't hold the definition that was reviewed, so there is nothing to compare with.");
  if (!name.changes.length) return el("p", {}, "No word differs: the change is in a masked credential, or the pin was edited.");
  return el("ul", { class: "items" }, name.changes.map(change));
}

const folded = (title, text) => text && el("details", {}, el("summary", {}, title), el("pre", {}, text));
const step = ({ command: text, purpose }) => el("li", {}, el("small", {}, purpose), command(text));

export async function openName(id) {
  const name = await get(`name?${new URLSearchParams({ id, host: shownHost })}`).catch((error) => toast(error.message));
  if (!name) return;
  dialog(name.name, [
    el("p", { class: "verdict" }, badge(name.status), badge(name.risk), `${name.reason}.`),
    name.outage && el("p", { class: "warning" }, `Its server is ${name.outage}, so no call reaches it.`),
    name.basis === "last seen" && el("p", {}, "This is what the server offered when it last ran."),
    name.status === "changed" && section("What changed", changes(name)),
    name.status !== "changed" && name.description && section("The server's description", el("p", { class: "diff" }, name.description)),
    facts(fact("Labels", chips(name.labels)), fact("Targets", chips(name.targets))),
    section("Next, in the policy's folder", el("ol", { class: "steps" }, name.next.map(step))),
    folded("The schema that calls must fit", name.schema),
    folded("The server's whole definition", name.definition),
  ]);
}
