// Drives mcpgate with an official TypeScript client: node client.mjs legacy|modern STEPS
// With MCP_URL it connects there, as the OAuth client MCP_CLIENT.
// It prints a JSON list with each step's result or error.
const [era, steps] = process.argv.slice(2);
const modern = era === "modern";
const { Client } = await import(modern ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = await import(
  modern ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js"
);
const types = modern ? {} : await import("@modelcontextprotocol/sdk/types.js");

const client = new Client(
  { name: "e2e", version: "1.0.0" },
  { capabilities: { elicitation: {} }, versionNegotiation: { mode: { pin: "2026-07-28" } } },
);
client.setRequestHandler(types.ElicitRequestSchema ?? "elicitation/create", ({ params }) => ({
  action: "accept",
  content: params.requestedSchema.properties.approve ? { approve: true } : { name: "Ada" },
}));
const updated = new Promise((resolve) =>
  client.setNotificationHandler(types.ResourceUpdatedNotificationSchema ?? "notifications/resources/updated", resolve),
);
client.awaitUpdate = () => updated;
client.subscribe = async ({ uri }) =>
  modern ? (await client.listen({ resourceSubscriptions: [uri] })).honoredFilter.resourceSubscriptions : client.subscribeResource({ uri });
async function overHTTP(url, clientId) {
  const sdk = (path) => import(modern ? "@modelcontextprotocol/client" : `@modelcontextprotocol/sdk/client/${path}.js`);
  const { StreamableHTTPClientTransport } = await sdk("streamableHttp");
  const { ClientCredentialsProvider } = await sdk("auth-extensions");
  const authProvider = new ClientCredentialsProvider({ clientId, clientSecret: `${clientId}-secret` });
  return new StreamableHTTPClientTransport(new URL(url), { authProvider });
}
await client.connect(
  process.env.MCP_URL
    ? await overHTTP(process.env.MCP_URL, process.env.MCP_CLIENT)
    : new StdioClientTransport({ command: "mcpgate", args: ["run"], env: process.env }),
);

const answers = [];
for (const step of JSON.parse(steps)) {
  const progress = [];
  const options = { onprogress: (report) => progress.push(report) };
  // The older callTool takes a result schema before its options.
  const rest = step.do === "callTool" && !modern ? [undefined, options] : [options];
  try {
    answers.push({ result: await client[step.do](step.params, ...rest), progress });
  } catch (error) {
    answers.push({ error: error.message, code: error.code });
  }
}
await client.close();
console.log(JSON.stringify(answers));
