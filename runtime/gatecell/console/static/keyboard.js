// Shortcuts. None decides anything by itself: `a` only brings the focus to Approve.
const visible = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.offsetParent);

function move(by) {
  const rows = visible("[data-row]");
  const focused = rows.indexOf(document.activeElement);
  const at = focused >= 0 ? focused : rows.findIndex((row) => row.matches("[aria-current]"));
  rows[Math.min(Math.max(at + by, 0), rows.length - 1)]?.focus();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "j" || event.key === "k") return move(event.key === "j" ? 1 : -1);
  const target = visible("[data-key]").find((one) => one.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  target.focus();
  if (!target.matches("input, [data-confirmed]")) target.click();
});
