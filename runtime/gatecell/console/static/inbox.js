// The live inbox. Rows are only ever added at the end, and the call under review is never redrawn.
const queue = document.getElementById("queue");
const review = document.querySelector(".review");
const stale = document.getElementById("stale");
const SETTLING = 600;
let skew = document.body.dataset.now - Date.now() / 1000;
let settled = false;
let sending = false;
let listed = "";

function tick() {
  for (const clock of document.querySelectorAll(".countdown")) {
    const left = Math.max(0, Math.floor(clock.dataset.expires - skew - Date.now() / 1000));
    const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];
    const seconds = String(left % 60).padStart(2, "0");
    const gone = clock.closest(".settled");
    const time = hours ? `${hours} h ${minutes} min` : `${minutes}:${seconds}`;
    clock.textContent = gone ? "settled" : `${time} left`;
    clock.classList.toggle("soon", !gone && left < 120);
  }
}

function arm() {
  const ready = settled && !sending && stale.hidden;
  for (const button of review.querySelectorAll("[data-decides]")) button.ariaDisabled = !ready;
}

function whyStale({ signedIn, waiting }) {
  if (!signedIn) return "Your session has ended. Load the page again to sign in.";
  const asked = waiting[review.dataset.call];
  if (!asked) return "This call no longer waits: it was decided or cancelled, or its time ran out.";
  if (asked !== Number(review.dataset.asked)) return "This call has changed. Load the page again.";
  return "";
}

async function follow({ detail }) {
  if (review && !sending) {
    const why = whyStale(detail);
    if (why !== stale.textContent) Object.assign(stale, { textContent: why, hidden: !why });
    review.classList.toggle("settled", detail.signedIn && !detail.waiting[review.dataset.call]);
    arm();
  }
  if (!detail.signedIn) return;
  skew = detail.now - Date.now() / 1000;
  for (const row of queue.children) {
    row.classList.toggle("settled", !detail.waiting[row.id.replace("call-", "")]);
  }
  const calls = Object.keys(detail.waiting);
  // The list has a longest length, so a call may be missing from it for good reason.
  if (String(calls) !== listed && calls.some((call) => !document.getElementById(`call-${call}`))) {
    const page = await detail.load(`${document.body.dataset.root}/queue`).catch(() => null);
    if (page?.getElementById("queue")) listed = String(calls);
    const rows = [...(page?.getElementById("queue")?.children ?? [])];
    queue.append(...rows.filter((row) => !document.getElementById(row.id)));
  }
  tick();
}

if (queue) {
  addEventListener("pulse", follow);
  setInterval(tick, 500);
  tick();
}

if (review) {
  // The next call appears where the last one was, and a double click must not approve it unseen.
  const settle = () => {
    settled = sending = false;
    arm();
    setTimeout(() => ((settled = true), arm()), SETTLING);
  };
  settle();
  addEventListener("pageshow", ({ persisted }) => persisted && settle());
  review.addEventListener("submit", (event) => {
    if (!settled || sending || !stale.hidden) return event.preventDefault();
    sending = true;
    arm();
  });
  const modify = document.getElementById("modify");
  modify.addEventListener("toggle", () => modify.open && modify.querySelector("textarea").focus());
  addEventListener("beforeunload", (event) => {
    const fields = [...review.querySelectorAll("textarea, [name=reason]")];
    if (!sending && fields.some((one) => one.value !== one.defaultValue)) event.preventDefault();
  });
}
