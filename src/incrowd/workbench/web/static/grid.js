// The grid in which a hierarchy or a list of new names is edited. It is sent only when it is saved.
"use strict";

function valueIn(cell) {
  return cell.querySelector("input")?.value ?? JSON.parse(cell.dataset.value);
}

function linesOf(form) {
  return [...form.querySelectorAll("tbody tr")].map((row) => [...row.cells].map(valueIn));
}

function neighbour(input, down, right = 0) {
  const cell = input.closest("td");
  const row = cell.closest("tbody").rows[cell.parentNode.sectionRowIndex + down];
  return row?.cells[cell.cellIndex + right]?.querySelector("input");
}

function markEdited(element) {
  const form = element.closest("[data-grid]");
  if (form) form.dataset.edited = "true";
}

// The new level comes before the last, which is the top.
function addLevel(form) {
  for (const row of form.querySelector("table").rows) {
    const top = row.lastElementChild;
    const added = row.insertBefore(top.cloneNode(true), top);
    const input = added.querySelector("input");
    if (input) {
      input.value = valueIn(added.previousElementSibling);
      top.querySelector("input").ariaLabel = `Level ${top.cellIndex} of ${valueIn(row.cells[0])}`;
    } else {
      top.textContent = `Level ${top.cellIndex}`;
    }
  }
  markEdited(form);
}

document.addEventListener("input", ({ target }) => markEdited(target));

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add-level]")) addLevel(target.form);
});

document.addEventListener("keydown", (event) => {
  const input = event.target;
  if (!input.matches("[data-grid] input")) return;
  const isCopy = event.key === "d" && (event.ctrlKey || event.metaKey);
  const down = isCopy ? 1 : { ArrowDown: 1, Enter: 1, ArrowUp: -1 }[event.key];
  if (!down) return;
  event.preventDefault();
  if (isCopy) {
    input.value = neighbour(input, -1)?.value ?? input.value;
    markEdited(input);
  }
  neighbour(input, down)?.select();
  neighbour(input, down)?.focus();
});

document.addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text").replace(/\r?\n$/, "");
  if (!event.target.matches("[data-grid] input") || !/[\t\n]/.test(text)) return;
  event.preventDefault();
  text.split(/\r?\n/).forEach((line, down) =>
    line.split("\t").forEach((value, right) => {
      const input = neighbour(event.target, down, right);
      if (input) input.value = value;
    }),
  );
  markEdited(event.target);
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector("[data-edited]")) event.preventDefault();
});
