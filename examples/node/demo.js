import { randomUUID } from "node:crypto";

import { Client } from "./client.js";

const client = new Client(process.env.GATECELL_ADDRESS, process.env.GATECELL_API_KEY);
const runId = `node-${randomUUID()}`;

async function show(label, tool, given, idempotencyKey) {
  let result = await client.execute({ tool, arguments: JSON.stringify(given), runId, idempotencyKey });
  if (result.outcome === "OUTCOME_NEEDS_APPROVAL") {
    console.log(`${label}: waits for a person as ${result.callId}`);
    result = await client.wait(result.callId);
  }
  console.log(`${label}: ${result.outcome} ${result.stdout.toString().trim() || result.message}`);
}

try {
  const tools = await client.listTools();
  console.log(`tools: ${tools.map((tool) => tool.name).join(", ")}`);

  const count = { command: "echo >>marks; wc -l <marks" };
  await show("first call", "run_shell", count, "call-1");
  await show("the same key again", "run_shell", count, "call-1");
  await show("a new key", "run_shell", count, "call-2");
  await show("a tool that is not allowed", "drop_database", {});

  const code = "for n in range(3): print(n * n)";
  const call = { tool: "run_python", arguments: JSON.stringify({ code }), runId };
  for await (const message of client.stream(call)) {
    if (message.event === "stdout") process.stdout.write(message.stdout);
    if (message.event === "result") console.log(`stream: ${message.result.outcome}`);
  }
} finally {
  client.close();
}
