// Pieces that several of the console's pages use.
import { code, el, toast } from "./dom.js";

// Each of these three is left out if it has nothing to show.
const hasAny = (content) => content.flat().some(Boolean);
export const section = (title, ...content) => hasAny(content) && el("section", {}, el("h3", {}, title), content.flat());
export const fact = (term, ...value) => hasAny(value) && el("div", {}, el("dt", {}, term), el("dd", {}, value.flat()));
export const facts = (...all) => hasAny(all) && el("dl", { class: "facts" }, all.flat());

// command shows a command line, with a button that copies it.
export function command(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."), () => toast("The browser did not let the page copy it."));
  return el("div", { class: "command" }, code(text), el("button", { "aria-label": `Copy ${text}`, click: copy }, "Copy"));
}

export const chips = (words) => (words ?? []).map((word) => el("code", { class: "chip" }, word));
