// A click must reach only the call that the person read. So no card ever takes another's place: one that
// no longer waits leaves a note of the same height, and new ones are added at the end.
import { act } from "./api.js";
import { clock, code, el } from "./dom.js";

// The notes are cleared once no call has waited for this many milliseconds.
const clearAfter = 10_000;

// describe names a call in one line.
function describe({ user, name, args }) {
  const characters = [...args.replace(/\n */g, " ")];
  const shown = characters.length > 120 ? `${characters.slice(0, 120).join("")}…` : characters.join("");
  return `${name} for ${user}${shown && `, with ${shown}`}`;
}

// A Slot is the place of one call on the page.
class Slot {
  node = el("div", { class: "slot", tabindex: "-1" });
  state = "new"; // then waiting, answered (on this page) or gone
  waits = true; // as the host last said

  constructor(call) {
    this.call = call;
  }

  showCard() {
    const { id, user, name, args, reasons, offer, obstacle, expires } = this.call;
    const remember = el("button", { id: `remember-${id}`, click: () => this.answer(true, true) }, "Approve and remember");
    const card = el(
      "article",
      { class: "card approval" },
      el("h2", {}, `${user} wants to call `, code(name)),
      el("p", {}, `Held because ${reasons.join("; ")}.`),
      args && el("pre", {}, args),
      obstacle && el("p", { class: "obstacle" }, `You can't approve this: ${obstacle}.`),
      offer && el("p", {}, offer),
      el(
        "footer",
        {},
        el("small", {}, `Waits until ${clock(expires)}`),
        el("button", { id: `decline-${id}`, click: () => this.answer(false) }, "Decline"),
        offer && remember,
        !obstacle && el("button", { id: `approve-${id}`, class: "primary", click: () => this.answer(true) }, "Approve once"),
      ),
    );
    this.state = "waiting";
    this.node.style.height = "";
    this.node.replaceChildren(card);
  }

  showNote(state, title) {
    this.state = state;
    this.node.style.height = `${this.node.getBoundingClientRect().height}px`;
    if (this.node.contains(document.activeElement)) this.node.focus({ preventScroll: true });
    this.node.replaceChildren(el("div", { class: "card note" }, el("h2", {}, title), el("p", {}, describe(this.call))));
  }

  async answer(yes, remember = false) {
    const verdict = yes ? "Approved" : "Declined";
    const effect = yes ? " The same call now passes once." : "";
    this.showNote("answered", "Sending your answer…");
    const done = await act("approval", { id: this.call.id, yes, remember }, `${verdict} ${describe(this.call)}.${effect}`);
    if (done) return this.showNote("answered", verdict);
    this.showNote("gone", "Your answer was not taken");
    this.update(this.waits);
  }

  update(waits) {
    this.waits = waits;
    if (waits && (this.state === "new" || this.state === "gone")) this.showCard();
    if (!waits && this.state === "waiting") this.showNote("gone", "Answered elsewhere, or expired");
  }
}

// waitingCalls returns a list of cards, and a function that brings it up to date. none is shown while no call waits.
export function waitingCalls(none) {
  const slots = new Map();
  const list = el("div", {});
  none.hidden = true;

  let clearing;
  const clear = () => {
    slots.clear();
    list.replaceChildren();
  };
  const update = (calls) => {
    for (const call of calls) {
      if (!slots.has(call.id)) {
        slots.set(call.id, new Slot(call));
        list.append(slots.get(call.id).node);
      }
    }
    const waiting = new Set(calls.map(({ id }) => id));
    for (const [id, slot] of slots) slot.update(waiting.has(id));
    none.hidden = waiting.size > 0;
    clearTimeout(clearing);
    if (waiting.size === 0) clearing = setTimeout(clear, clearAfter);
  };
  return [el("div", {}, list, none), update];
}
