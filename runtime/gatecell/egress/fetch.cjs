// Sends fetch through the cell's proxy on releases of Node that ignore NODE_USE_ENV_PROXY.
// Nothing is loaded until the first fetch, so a program that makes none starts as fast as ever.
"use strict";

const DISPATCHER = Symbol.for("undici.globalDispatcher.1");

function connect({ hostname, protocol, port }, done) {
  const host = hostname.replace(/^\[|\]$/g, "");
  const secure = protocol === "https:";
  port = Number(port) || (secure ? 443 : 80);
  const net = require("node:net");

  const ready = (socket, event) => {
    socket.once("error", done).once(event, () => done(null, socket.off("error", done)));
  };
  const secured = (options) => {
    const servername = net.isIP(host) ? undefined : host;
    ready(require("node:tls").connect({ host, servername, ...options }), "secureConnect");
  };

  if ((process.env.no_proxy || "").split(",").includes(host)) {
    return secure ? secured({ port }) : ready(net.connect(port, host), "connect");
  }
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const options = { method: "CONNECT", path, headers: { host: path }, agent: false };
  require("node:http")
    .request(process.env.https_proxy, options)
    .once("error", done)
    .once("connect", ({ statusCode, statusMessage }, socket) => {
      if (statusCode === 200) return secure ? secured({ socket }) : done(null, socket);
      socket.destroy();
      done(new Error(`${statusCode} ${statusMessage}`));
    })
    .end();
}

if (parseInt(process.versions.node, 10) < 24 && "fetch" in globalThis) {
  const own = Object.getOwnPropertyDescriptor(globalThis, "fetch");
  let routed = false;
  const fetch = (...request) => {
    if (!routed) {
      routed = true;
      new Headers(); // Loads Node's copy of undici, whose Agent class has no public name.
      const standing = globalThis[DISPATCHER];
      if (standing.constructor.name === "Agent") {
        globalThis[DISPATCHER] = new standing.constructor({ connect });
      }
    }
    return (own.value || own.get())(...request);
  };
  Object.defineProperty(globalThis, "fetch", { value: fetch, writable: true, configurable: true });
}
