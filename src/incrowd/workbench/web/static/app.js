// The server draws every page. This sends each change, fetches the page anew, and alters only what differs,
// so that the focus, the scroll position and whatever is being typed stay.
"use strict";

const POLL_MS = 400;
const GONE = "The workbench does not answer. If it was stopped, start it again and open its new link. Your settings are kept.";
const OWN_ATTRIBUTES = ["open", "aria-busy", "data-refused", "data-typed"]; // The server does not know of these.
const toast = document.getElementById("toast");

let changes = Promise.resolve(); // They go one after another, in the order in which they were made.
let unsent = 0;
let drawing = 0; // Only the latest page that was asked for is shown.
let timer;

function tell(text) {
  toast.firstElementChild.textContent = text || "";
  toast.hidden = !text;
}

function send(control, address, body) {
  const isButton = control.matches("button, [role=button], form");
  if (isButton && control.getAttribute("aria-busy")) return; // A double click must not spend epsilon twice.
  control.setAttribute("aria-busy", "true");
  document.body.dataset.changing = "true";
  unsent += 1;
  drawing += 1;
  changes = changes.then(async () => {
    let reply;
    try {
      const response = await fetch(address, { method: "POST", body });
      reply = response.status === 403 ? { problem: GONE } : await response.json();
    } catch {
      reply = { problem: GONE };
    }
    unsent -= 1;
    tell(reply.problem);
    if (reply.go && reply.go !== location.pathname) return location.assign(reply.go);
    control.removeAttribute("aria-busy");
    control.toggleAttribute("data-refused", Boolean(reply.problem) && control.matches("input, textarea"));
    if (!reply.problem && control.matches("form")) {
      delete control.dataset.edited;
      if (!("grid" in control.dataset)) control.reset();
    }
    if (reply.go) scrollTo({ top: control.id === "sweep" ? scrollY : 0 });
    if (reply.problem !== GONE) redraw();
  });
}

function act(control, values = {}) {
  if (control.dataset.confirm && !confirm(control.dataset.confirm)) return;
  send(control, control.dataset.do, JSON.stringify({ ...JSON.parse(control.dataset.with), ...values }));
}

async function redraw() {
  clearTimeout(timer);
  if (unsent) return;
  const own = ++drawing;
  let fresh;
  try {
    fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  } catch {
    fresh = null;
  }
  if (own !== drawing) return;
  if (!fresh?.getElementById("page")) return tell(GONE);
  morph(document.getElementById("page"), fresh.getElementById("page"));
  delete document.body.dataset.changing;
  watch();
}

function watch() {
  if (document.querySelector("[data-busy]")) timer = setTimeout(redraw, POLL_MS);
}

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.dataset?.edited) return;
  if (fresh.hasAttribute("data-stale")) return old.setAttribute("data-stale", ""); // Dimmed until there are new figures.
  const isTyping = old === document.activeElement && old.value !== old.defaultValue && old.matches("input, textarea");
  const hasNewValue = old.defaultValue !== fresh.defaultValue;
  if (old.childElementCount || !old.isEqualNode(fresh)) {
    for (const { name } of [...old.attributes]) {
      if (!fresh.hasAttribute(name) && !OWN_ATTRIBUTES.includes(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
    }
    morphChildren(old, fresh);
  }
  if (old.matches("select")) {
    const index = Math.max(0, [...old.options].findIndex((each) => each.defaultSelected));
    if (old.selectedIndex !== index) old.selectedIndex = index; // Setting it at all disturbs a list that is open.
  } else if (old.matches("[type=radio]")) {
    old.checked = old.defaultChecked;
  } else if (!isTyping && (hasNewValue || old.matches(":is(input, textarea)[data-do]:not([data-refused])"))) {
    if (old.value !== old.defaultValue) old.value = old.defaultValue; // A field shows what is saved, unless it is marked.
    old.removeAttribute("data-refused");
  }
}

function morphChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((each) => each.id));
  for (const each of [...old.children]) if (each.id && !ids.has(each.id)) each.remove();
  let next = old.firstChild;
  for (const each of wanted) {
    const kept = each.id && [...old.children].find((other) => other.id === each.id);
    while (kept && next && next !== kept && !next.id) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (next && next.nodeName === each.nodeName && (next.id || "") === (each.id || "")) {
      morph(next, each);
      next = next.nextSibling;
    } else {
      old.insertBefore(each, next);
    }
  }
  while (next) {
    const after = next.nextSibling;
    next.remove();
    next = after;
  }
}

function upload(control) {
  const [file] = control.files;
  if (!file) return;
  const largest = Number(document.body.dataset.largest);
  if (file.size > largest) {
    tell(`An upload may have ${largest / 1e9} GB at most. Move a larger file into the workbench's folder.`);
  } else {
    const query = new URLSearchParams({ name: file.name, to: control.dataset.to });
    send(control, `${control.dataset.upload}?${query}`, file);
  }
  control.value = "";
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.upload) upload(target);
  else if (target.dataset.do) act(target, { value: target.value });
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("button[data-do], [role=button][data-do]");
  const link = event.target.closest("a[href]:not([download], [target])");
  if (control) act(control);
  else if (event.target.closest("#toast button")) tell("");
  else if (link && unsent) {
    event.preventDefault(); // Or what was typed just before the click could be lost.
    changes.then(() => location.assign(link.href));
  }
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  act(form, "grid" in form.dataset ? { lines: linesOf(form) } : Object.fromEntries(new FormData(form)));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") tell("");
  if (event.target.matches("[role=button]") && (event.key === "Enter" || event.key === " ")) {
    event.preventDefault();
    act(event.target);
  }
});

// A field is sent when it is left, which a reload or a closed tab does not do.
addEventListener("beforeunload", (event) => {
  if (document.activeElement?.matches("[data-typed]")) event.preventDefault();
});
document.addEventListener("input", ({ target }) => target.toggleAttribute("data-typed", "do" in target.dataset));
document.addEventListener("change", ({ target }) => target.removeAttribute("data-typed"));
document.addEventListener("focusout", ({ target }) => target.removeAttribute("data-typed"));

addEventListener("pageshow", (event) => (event.persisted ? location.reload() : watch()));
