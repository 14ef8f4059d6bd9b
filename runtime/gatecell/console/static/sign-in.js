// Uses a one-time link, or opens the page in the session that this browser already has.
const form = document.forms[0];

async function resume() {
  if (location.hash.startsWith("#gcl_")) {
    form.key.value = location.hash.slice(1);
    history.replaceState(null, "", location.pathname + location.search);
    form.submit();
  } else if (localStorage.root && !form.querySelector("[role=alert]")) {
    const { signedIn } = await (await fetch(`${localStorage.root}/pulse`)).json();
    if (signedIn) location.replace(localStorage.root + form.wanted.value);
    else delete localStorage.root;
  }
}

addEventListener("hashchange", resume);
resume();
