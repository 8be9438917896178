
const plan = JSON.parse(fromBase64(document.querySelector("main").dataset.plan));
const images = [...document.querySelector("template").content.children];
const rounds = plan.rows.at(-1).round;

// These two answers are no class. Each takes the first of its keys with which no class begins.
const freeKey = keys => [...keys].find(key => !plan.classes.some(name => name.startsWith(key)));
const others = [
  { label: "(no class)", title: "Fits no class", key: freeKey("-/!#") },
  { label: "?", title: "Cannot be judged", key: freeKey("?*%~") },
];

let labels = [];
let place = 0;

// Names of one character are their own keys. Digits would get in the way of typing longer numbers.
function keyOf(name) {
  if (plan.classes.every(known => known.length == 1)) return plan.classes.includes(name) ? name : undefined;
  if (plan.classes.length > 10 || plan.classes.some(known => /^\d/.test(known))) return undefined;
  return "1234567890"[plan.classes.indexOf(name)];
}

const answerFor = name => ({ label: name, title: name, key: keyOf(name) });

// Gives the plan's classes, and then those that were added on this page.
function classes() {
  const isClass = name => name && !others.some(other => other.label == name);
  return [...new Set([...plan.classes, ...labels])].filter(isClass);
}

function matches() {
  const typed = byId("typed").value.trim().toLowerCase();
  const rank = name => (name.toLowerCase() == typed ? 0 : name.toLowerCase().startsWith(typed) ? 1 : 2);
  return classes().filter(name => name.toLowerCase().includes(typed)).sort((a, b) => rank(a) - rank(b));
}

function choice({ label, title, key }) {
  const button = document.createElement("button");
  if (key) button.append(Object.assign(document.createElement("kbd"), { textContent: key }), " ");
  button.append(title);
  button.setAttribute("aria-pressed", label == labels[place]);
  button.addEventListener("click", () => answer(label));
  return button;
}

function show() {
  const done = labels.filter(Boolean).length;
  const complete = (plan.rows[labels.indexOf("")]?.round ?? rounds + 1) - 1;
  const sentences = [
    `Image ${place + 1} of ${labels.length}${labels[place] ? `: ${labels[place]}` : ""}. ${done} labelled.`,
    complete == rounds && "All are done: save the table.",
    0 < complete && complete < rounds && `Round ${complete} of ${rounds} is complete: you may save it and ask for a verdict.`,
    matches().length == 0 && "No class has that name. Shift+Enter adds it as a new one.",
    work.warning(),
  ];
  byId("status").textContent = sentences.filter(Boolean).join(" ");
  document.querySelector("progress").value = done;
  byId("image").replaceChildren(images[place]);
  byId("choices").replaceChildren(...matches().slice(0, 30).map(answerFor).map(choice));
  byId("others").replaceChildren(...others.map(choice));
  byId("typed").focus();
}

// Takes in the stored labels. If another tab has labelled the open image, the next key must not undo that.
function catchUp() {
  const earlier = labels;
  labels = plan.rows.map((_, row) => work.get(row));
  if (!earlier[place] && labels[place] && labels.includes("")) place = labels.indexOf("");
  if (labels.some((label, row) => label != earlier[row])) show();
}

function move(step) {
  place = Math.min(Math.max(place + step, 0), labels.length - 1);
  byId("typed").value = "";
  show();
}

function answer(label) {
  work.set(place, (labels[place] = label));
  move(place == labels.length - 1 && labels.includes("") ? labels.indexOf("") - place : 1);
}

function answerAsTyped(typed) {
  const known = classes().find(name => name.toLowerCase() == typed.toLowerCase());
  const question = `Add “${typed}” as a new class? The model does not have it, so each such image counts as its error.`;
  if (known || confirm(question)) answer(known ?? typed);
}

function save() {
  const rows = plan.rows.map(({ cells }, row) => cells.with(plan.label_column, asText(work.get(row))));
  saveTable(plan.file, [plan.header, ...rows], plan.separator);
}

document.addEventListener("keydown", event => {
  const typed = byId("typed").value.trim();
  const keyed = [...plan.classes.map(answerFor), ...others].find(({ key }) => key == event.key);
  if (event.ctrlKey || event.metaKey || event.altKey) {
    if (event.key != "s") return;
    save();
  } else if (event.key == "Enter" && typed) {
    if (event.shiftKey) answerAsTyped(typed);
    else if (matches().length > 0) answer(matches()[0]);
  } else if (typed) return;
  else if (keyed) {
    if (!event.repeat) answer(keyed.label);
  } else if (event.key == "ArrowLeft" || event.key == "ArrowRight") move(event.key == "ArrowLeft" ? -1 : 1);
  else return;
  event.preventDefault();
});
byId("typed").addEventListener("input", show);
byId("save").addEventListener("click", save);
work.watch(catchUp);
