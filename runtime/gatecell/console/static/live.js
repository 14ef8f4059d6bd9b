// Keeps an open page current. All markup comes from the server; none is built from text here.
const { root } = document.body.dataset;
const title = document.title;
const connection = document.getElementById("connection");
const sleep = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));
localStorage.root = root;

// A reload must not announce the same action again.
const address = new URL(location);
address.searchParams.delete("done");
history.replaceState(null, "", address);

async function load(url) {
  const response = await fetch(url);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function report(text, tone) {
  if (connection.textContent !== text) connection.textContent = text;
  connection.className = `connection ${tone}`;
}

async function pulse() {
  for (;;) {
    try {
      const response = await fetch(`${root}/pulse`, { signal: AbortSignal.timeout(10000) });
      const state = await response.json();
      dispatchEvent(new CustomEvent("pulse", { detail: { ...state, load } }));
      if (!state.signedIn) return report("Signed out", "bad");
      const count = Object.keys(state.waiting).length;
      Object.assign(document.getElementById("count"), { textContent: count, hidden: !count });
      document.title = count ? `(${count}) ${title}` : title;
      report("Live", "good");
    } catch {
      report("Reconnecting", "warn");
    }
    await sleep(document.hidden ? 5 : 1);
  }
}

let pointerMoved = 0;
addEventListener("pointermove", () => (pointerMoved = Date.now()));

// A part that the person is pointing in, has focused, has unfolded or has selected is left alone.
function inUse(part) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && selection.containsNode(part, true);
  const pointed = Date.now() - pointerMoved < 5000 && part.matches(":hover");
  return selected || pointed || part.matches("[data-paged], :has([open], :focus-visible)");
}

async function refresh() {
  const parts = () => [...document.querySelectorAll("[data-live]")];
  while (parts().length) {
    await sleep(parts()[0].dataset.live);
    if (document.hidden || !connection.matches(".good") || parts().every(inUse)) continue;
    const page = await load(location).catch(() => null);
    for (const part of parts()) {
      const fresh = page?.getElementById(part.id);
      if (fresh && !inUse(part) && !fresh.isEqualNode(part)) part.replaceWith(fresh);
    }
  }
}

// The server searches for a moment at a time. This goes on until a page's worth is found.
async function searchOn(asked) {
  const results = document.getElementById("results");
  const rows = results?.querySelector("[data-rows]");
  if (!rows || results.ariaBusy === "true") return;
  const enough = (asked ? rows.children.length : 0) + Number(rows.dataset.rows);
  results.ariaBusy = "true";
  try {
    while (asked || rows.children.length < enough) {
      const next = results.querySelector("[rel=next]");
      if (!next) break;
      asked = false;
      results.dataset.paged = "";
      const more = (await load(next.href)).getElementById("results");
      if (!more) return location.assign(next.href);
      rows.append(...more.querySelector("[data-rows]").children);
      const focused = next.matches(":focus");
      results.querySelector(":scope > footer").replaceWith(more.querySelector(":scope > footer"));
      if (focused) results.querySelector("[rel=next]")?.focus({ preventScroll: true });
    }
  } finally {
    results.ariaBusy = "false";
  }
}

async function unfold({ target }) {
  const slot = target.open && target.querySelector(":scope > [data-detail]");
  const detail = slot && (await load(slot.dataset.detail)).getElementById("detail");
  if (!detail) return;
  detail.removeAttribute("id");
  slot.replaceChildren(detail);
}

addEventListener("toggle", unfold, true);
addEventListener("click", (event) => {
  if (!event.target.closest("[rel=next]") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  searchOn(true);
});
// The other scripts must be listening before the first pulse.
addEventListener("DOMContentLoaded", pulse);
refresh();
searchOn(false);
