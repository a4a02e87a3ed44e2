import { get, post } from "./api.js";
import { badge, code, dialog, el, empty, heading, plural, show, table, toast } from "./dom.js";

// order returns the service's answer, or shows why there is none.
const order = async (path, server) => (await post(path, { server }))?.json();

async function connect(server) {
  const answer = await order("connect", server);
  if (answer) location.assign(answer.url);
}

function askToDisconnect(server, redraw) {
  const disconnect = async () => {
    const answer = await order("disconnect", server);
    if (!answer) return;
    toast(answer.revoked ? `${server} is disconnected.` : `${server} is disconnected, but its tokens could not be revoked. Remove mcpgate in your account there.`);
    await redraw();
  };
  dialog(
    `Disconnect ${server}?`,
    el("p", {}, "Your agents can't use this server until you connect it again."),
    el("button", { id: "confirm", class: "primary", click: disconnect }, "Disconnect"),
  );
}

function status({ usable, connected_at, can_connect }) {
  if (usable) return `Connected since ${new Date(connected_at).toLocaleString()}.`;
  if (!can_connect) return "This server is no longer available to you, but its tokens are still stored.";
  return connected_at ? "The stored tokens no longer fit this server. Connect it again." : "Not connected.";
}

function card(account, redraw) {
  const { server, names, usable } = account;
  const allowed = `Through your account, your agents can use ${plural(names.length, "name")}, approved by ${account.approved_by}, and nothing else.`;
  return el(
    "section",
    { class: "card approval", id: `account-${server}` },
    el("h2", {}, server),
    el("p", { class: "status" }, status(account)),
    account.can_connect && el("p", {}, allowed),
    names.length && table(["Name", "Kind", "Risk"], names.map(({ name, kind, risk }) => [code(name), kind, badge(risk)])),
    el(
      "footer",
      {},
      account.connected_at && el("button", { id: `disconnect-${server}`, click: () => askToDisconnect(server, redraw) }, "Disconnect"),
      account.can_connect && el("button", { id: `connect-${server}`, class: !usable && "primary", click: () => connect(server) }, usable ? "Connect again" : "Connect"),
    ),
  );
}

export default async function draw(main, server) {
  const { accounts, for_another } = await get(`accounts${location.search}`);
  if (for_another) {
    show(main, empty("This link is for someone else", "It was made for another user than the one you are signed in as. Nothing was connected."));
    return;
  }
  const shown = accounts.filter((account) => !server || account.server === server);
  show(
    main,
    heading("Accounts", "These servers act as you, once you have connected your own account."),
    shown.map((account) => card(account, () => draw(main, server))),
    !shown.length && empty("Nothing to connect", "The policy gives you no such server."),
  );
}
