// A real OIDC provider: node issuer.mjs HOST:PORT
// Its clients, ada and bob, get JWT access tokens for the resource that they name.
import Provider from "oidc-provider";

const [host, port] = process.argv[2].split(":");
const groups = { ada: ["finance"], bob: [] };
new Provider(`http://${host}:${port}`, {
  clients: Object.keys(groups).map((id) => ({
    client_id: id,
    client_secret: `${id}-secret`,
    grant_types: ["client_credentials"],
    redirect_uris: [],
    response_types: [],
  })),
  extraTokenClaims: (_, token) => ({ groups: groups[token.clientId] }),
  features: {
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "", accessTokenFormat: "jwt" }),
    },
  },
}).listen(Number(port), host);
