// Every node is made here, and a string child is always text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// show replaces a node's children. The keyboard stays on the control with the same id.
export function show(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  node.replaceChildren(...children.flat().filter(Boolean));
  if (focused) (document.getElementById(focused) ?? document.querySelector("main")).focus({ preventScroll: true });
}

export const heading = (title, lead) => el("div", { class: "heading" }, el("h1", {}, title), el("p", {}, lead));
export const empty = (title, ...advice) => el("div", { class: "card empty" }, el("h2", {}, title), el("p", {}, advice));
export const code = (text) => el("code", {}, text);
export const badge = (word) => word && el("span", { class: "badge", "data-word": word }, word);
export const clock = (time) => new Date(time).toLocaleTimeString([], { timeStyle: "short" });
export const plural = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

export function table(columns, rows) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  return el("div", { class: "card scroll" }, el("table", {}, el("thead", {}, row("th", columns)), el("tbody", {}, rows.map((cells) => row("td", cells)))));
}

// stackingTable is a table whose rows become cards in a narrow window. The first cell is a card's title.
export function stackingTable(columns, rows) {
  const node = table(columns, rows);
  node.classList.add("stacking");
  for (const cell of node.querySelectorAll("td")) {
    cell.dataset.column = columns[cell.cellIndex];
    if (cell.hasChildNodes()) cell.append(el("div", {}, ...cell.childNodes));
  }
  return node;
}

// choice is a row of radio buttons, from [value, label] pairs.
export function choice(name, options, chosen, changed) {
  const option = ([value, label]) =>
    el("label", {}, el("input", { type: "radio", name, id: `${name}-${value}`, checked: value === chosen, change: () => changed(value) }), label);
  return el("div", { class: "choice", role: "radiogroup", "aria-label": name }, options.map(option));
}

export function dialog(title, body, ...actions) {
  const box = document.querySelector("dialog");
  const close = el("button", { id: "close", autofocus: true, click: () => box.close() }, actions.length ? "Cancel" : "Close");
  for (const action of actions) action.addEventListener("click", () => box.close());
  show(box, el("h2", { id: "dialog-title" }, title), el("div", { class: "body" }, body), el("footer", {}, close, actions));
  box.showModal();
}

let toastTimer;
export function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.textContent = ""), 6000);
}
