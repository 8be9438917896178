const byId = id => document.getElementById(id);
const encoded = document.querySelector("main").dataset.plan;
const plan = JSON.parse(new TextDecoder().decode(Uint8Array.from(atob(encoded), c => c.charCodeAt(0))));
const images = [...document.querySelector("template").content.children];
const rounds = plan.rows.at(-1).round;

// Pages on one disk share their storage, so each plan has a key of its own.
const key = `secondpoll-${[...encoded].reduce((hash, c) => (hash * 31 + c.charCodeAt(0)) % 281474976710597, 0)}`;
let labels = plan.rows.map(() => "");
let isKept = true;
try {
  labels = JSON.parse(localStorage.getItem(key)) ?? labels;
} catch {
  isKept = false;
}
let place = Math.max(0, labels.indexOf(""));

// Names of one character are their own keys. Digits would get in the way of typing longer numbers.
function keyOf(name) {
  if (plan.classes.every(own => own.length == 1)) return plan.classes.includes(name) ? name : undefined;
  if (plan.classes.length > 10 || plan.classes.some(own => /^\d/.test(own))) return undefined;
  return "1234567890"[plan.classes.indexOf(name)];
}

function matches() {
  const typed = byId("typed").value.trim().toLowerCase();
  const rank = name => (name.toLowerCase() == typed ? 0 : name.toLowerCase().startsWith(typed) ? 1 : 2);
  const known = [...new Set([...plan.classes, ...labels.filter(Boolean)])];
  return known.filter(name => name.toLowerCase().includes(typed)).sort((a, b) => rank(a) - rank(b));
}

function choice(name) {
  const button = document.createElement("button");
  if (keyOf(name)) button.append(Object.assign(document.createElement("kbd"), { textContent: keyOf(name) }), " ");
  button.append(name);
  button.setAttribute("aria-pressed", name == labels[place]);
  button.addEventListener("click", () => label(name));
  return button;
}

function show() {
  const done = labels.filter(Boolean).length;
  const complete = (plan.rows[labels.indexOf("")]?.round ?? rounds + 1) - 1;
  const sentences = [
    `Image ${place + 1} of ${labels.length}${labels[place] ? `: ${labels[place]}` : ""}. ${done} labelled.`,
    complete == rounds && "All are done: save the table.",
    0 < complete && complete < rounds && `Round ${complete} of ${rounds} is complete: you may save it and ask for a verdict.`,
    !isKept && "This browser cannot keep your work: save before you leave.",
  ];
  byId("status").textContent = sentences.filter(Boolean).join(" ");
  document.querySelector("progress").value = done;
  byId("image").replaceChildren(images[place]);
  byId("choices").replaceChildren(...matches().slice(0, 30).map(choice));
  byId("typed").focus();
}

function move(step) {
  place = Math.min(Math.max(place + step, 0), labels.length - 1);
  byId("typed").value = "";
  show();
}

function label(name) {
  labels[place] = name;
  try {
    localStorage.setItem(key, JSON.stringify(labels));
  } catch {
    isKept = false;
  }
  move(place == labels.length - 1 && labels.includes("") ? labels.indexOf("") - place : 1);
}

function save() {
  // A spreadsheet would run a cell that begins like a formula.
  const text = name => (isNaN(name) ? name.replace(/^(?='*[=+@-])/, "'") : name);
  const quoted = cell => `"${cell.replaceAll('"', '""')}"`;
  const rows = plan.rows.map((row, number) => row.cells.with(plan.label_column, text(labels[number])));
  const lines = [plan.header, ...rows].map(cells => cells.map(quoted).join(plan.separator));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([lines.join("\n") + "\n"], { type: "text/csv" }));
  link.download = plan.file;
  link.click();
}

document.addEventListener("keydown", event => {
  const typed = byId("typed").value.trim();
  const keyed = plan.classes.find(name => keyOf(name) == event.key);
  if (event.ctrlKey || event.metaKey || event.altKey) {
    if (event.key != "s") return;
    save();
  } else if (event.key == "Enter" && typed) {
    const name = event.shiftKey ? typed : matches()[0];
    if (name) label(name);
  } else if (typed) return;
  else if (keyed) {
    if (!event.repeat) label(keyed);
  } else if (event.key == "ArrowLeft" || event.key == "ArrowRight") move(event.key == "ArrowLeft" ? -1 : 1);
  else return;
  event.preventDefault();
});
byId("typed").addEventListener("input", show);
byId("save").addEventListener("click", save);
show();
