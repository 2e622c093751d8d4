"use strict";
const bar = document.getElementById("review");
const [button, status] = bar.children;
const blank = JSON.parse(bar.dataset.blank);
const fileName = `review-${blank.run}.json`;
const slots = [...document.querySelectorAll("[data-place]")];
const key = `coevo review ${blank.run}`;
let entries = {};
let couldBeLost = false;

// A browser may deny a local file its storage. The page then works without it, and warns before it closes.
function recall() {
  try {
    Object.assign(entries, JSON.parse(localStorage.getItem(key)));
  } catch {}
}

function remember(entry) {
  if (!couldBeLost) recall(); // what another tab has added
  entries[entry.place] = entry;
  try {
    localStorage.setItem(key, JSON.stringify(entries));
  } catch {
    couldBeLost = true;
  }
}

function reviewed() {
  return slots.map((slot) => entries[slot.dataset.place]).filter((each) => each && (each.mark || each.comment.trim()));
}

function showCount() {
  const count = reviewed().length;
  button.disabled = !count;
  status.textContent = count ? `Outputs reviewed: ${count}.` : "Mark an output, or comment on one.";
}

// Forms are made only for the cases that are opened, since thousands of them would slow the page down.
function addForms(part) {
  for (const slot of part.querySelectorAll("[data-place]:empty")) {
    slot.append(document.getElementById("review-form").content.cloneNode(true));
    const place = slot.dataset.place;
    for (const [name, value] of Object.entries({ ...entries[place], place })) {
      slot.firstElementChild.elements[name].value = value;
    }
  }
}

function save() {
  const text = JSON.stringify({ ...blank, outputs: reviewed() }, null, 2);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text, "\n"], { type: "application/json" }));
  link.download = fileName;
  link.click();
  couldBeLost = false;
  status.textContent = `Now run: coevo resume RUN --review ${/^[\w.-]+$/.test(fileName) ? fileName : "FILE"}`;
}

recall();
document.querySelectorAll(".case[open]").forEach(addForms);
document.addEventListener("toggle", (event) => addForms(event.target), true);
document.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("input", (event) => {
  remember(Object.fromEntries(new FormData(event.target.form)));
  showCount();
});
addEventListener("beforeunload", (event) => couldBeLost && event.preventDefault());
button.addEventListener("click", save);
showCount();
bar.hidden = false;
