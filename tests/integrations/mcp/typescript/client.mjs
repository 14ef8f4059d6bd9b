// Uses gatecell through a TypeScript SDK, and prints what it saw as JSON.

import { once } from "node:events";

const { sdk, url, key, command, draw } = JSON.parse(process.argv[2]);
const older = sdk === 1;
const load = (first, second) => import(`@modelcontextprotocol/${older ? first : second}`);
const { Client } = await load("sdk/client/index.js", "client");

async function transport() {
  if (url) {
    const { StreamableHTTPClientTransport } = await load("sdk/client/streamableHttp.js", "client");
    const requestInit = { headers: { Authorization: `Bearer ${key}` } };
    return new StreamableHTTPClientTransport(new URL(url), { requestInit });
  }
  const { StdioClientTransport } = await load("sdk/client/stdio.js", "client/stdio");
  return new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env });
}

const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
const call = (name, args, options) =>
  client.callTool({ name, arguments: args }, ...(older ? [undefined, options] : [options]));

await client.connect(await transport());
const seen = {
  revision: older ? null : client.getNegotiatedProtocolVersion(),
  tools: (await client.listTools()).tools,
  drawn: await call("run_python", { code: draw }),
  refused: await call("echo", { n: "many" }),
};
await call("ask", { n: 9 }, { timeout: 1500 }).catch((error) => console.log(error.message));
// Standard input closes once the test has approved the call.
await once(process.stdin.resume(), "end");
seen.approved = await call("ask", { n: 9 });
await client.close();
console.log(JSON.stringify(seen));
