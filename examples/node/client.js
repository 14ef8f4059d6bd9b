// A gatecell client that is built from the protos alone, with no generated code.

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const protos = loadSync("gatecell/v1/runtime.proto", {
  includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
  enums: String,
  longs: Number,
  defaults: true,
  oneofs: true,
});
const { Runtime } = grpc.loadPackageDefinition(protos).gatecell.v1;

const LOCAL = /^(unix:|localhost:|127\.0\.0\.1:|\[::1\]:)/;
const PATIENCE_MS = 60_000;
const UNFINISHED = ["OUTCOME_UNSPECIFIED", "OUTCOME_NEEDS_APPROVAL"];

export class Client {
  #runtime;
  #metadata = new grpc.Metadata();

  constructor(address = "127.0.0.1:7411", apiKey = "") {
    // The key travels in the clear only on this machine.
    const { createInsecure, createSsl } = grpc.credentials;
    const credentials = LOCAL.test(address) ? createInsecure() : createSsl();
    this.#runtime = new Runtime(address, credentials, { "grpc.max_receive_message_length": -1 });
    this.#metadata.set("authorization", `Bearer ${apiKey}`);
  }

  async listTools() {
    const { tools } = await this.#send("listTools", {});
    return tools.map((tool) => ({ ...tool, parameters: JSON.parse(tool.parameters) }));
  }

  /** `call.arguments` is JSON text. Pass the model's own: JSON.parse would round big integers. */
  async execute(call) {
    return (await this.#send("execute", call)).result;
  }

  /** Yields the call's id, its output as it is written, and its result. */
  stream(call) {
    return this.#runtime.executeStream({ call }, this.#metadata);
  }

  /** The final result of a call that waits for a person. */
  async wait(callId) {
    for (;;) {
      const { result } = await this.#send("getCall", { callId, wait: 30 });
      if (!UNFINISHED.includes(result.outcome)) return result;
    }
  }

  close() {
    this.#runtime.close();
  }

  /** A status with `retry-after-ms` had no effect, so the request may be sent again. */
  async #send(method, request) {
    const send = promisify(this.#runtime[method]).bind(this.#runtime);
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
      try {
        return await send(request, this.#metadata);
      } catch (error) {
        const [pause] = error.metadata?.get("retry-after-ms") ?? [];
        if (pause === undefined || Date.now() + Number(pause) > deadline) throw error;
        await sleep(Number(pause));
      }
    }
  }
}
