// The official client, driven by lines of JSON: node client.mjs PACKAGES REVISION COMMAND...
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [packages, revision, command, ...args] = process.argv.slice(2);
const require = createRequire(`${packages}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const mode = revision === "2025-11-25" ? "legacy" : { pin: revision };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), ...(await client.listTools()) }));

for await (const line of createInterface({ input: process.stdin })) {
  const { cancelAfter, ...call } = JSON.parse(line);
  const [progress, stop] = [[], new AbortController()];
  const onprogress = (report) => progress.push(report) === cancelAfter && stop.abort();
  const result = await client
    .callTool(call, { onprogress, signal: stop.signal, timeout: 300_000 })
    .catch((error) => ({ thrown: error.message }));
  console.log(JSON.stringify({ ...result, progress }));
}
await client.close();
