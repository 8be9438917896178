
// An image may stand behind several priorities, and has one decision for all. Its path is in base64,
// as the page shows control characters escaped.
const tiles = [...document.querySelectorAll("[data-file]")].map(element => ({
  element,
  file: element.dataset.file,
  select: element.querySelector(".decision"),
  input: element.querySelector(".label"),
}));
const files = [...new Set(tiles.map(tile => tile.file))];
const classes = [...byId("classes").options].map(option => option.value);

// A mark is stored by the image's path and picture, so that it outlasts a new audit of a changed dataset.
const keys = new Map(tiles.map(tile => [tile.file, tile.element.dataset.image]));
const decisionOn = file => work.get(`decision ${keys.get(file)}`);
const typedFor = file => work.get(`label ${keys.get(file)}`);

// Gives the class that was typed for an image, if the dataset has it.
function newLabelOf(file) {
  const typed = typedFor(file).trim();
  return classes.find(name => name == typed) ?? classes.find(name => name.toLowerCase() == typed.toLowerCase());
}

const lacksLabel = file => decisionOn(file) == "relabel" && !newLabelOf(file);

function show() {
  for (const { element, file, select, input } of tiles) {
    element.dataset.decision = select.value = decisionOn(file);
    // Setting the same text again would move the caret.
    if (input.value != typedFor(file)) input.value = typedFor(file);
    select.hidden = false;
    input.hidden = select.value != "relabel";
    input.setAttribute("aria-invalid", lacksLabel(file));
  }
  const decided = files.filter(decisionOn).length;
  const unlabelled = files.filter(lacksLabel).length;
  const sentences = [
    `${decided} decided.`,
    unlabelled > 0 && `Before you can save, ${unlabelled} to relabel must get one of the dataset's classes.`,
    work.warning(),
  ];
  byId("decisions").hidden = decided == 0;
  byId("decisions").querySelector("output").textContent = sentences.filter(Boolean).join(" ");
}

function save() {
  show();
  const unfinished = tiles.find(tile => lacksLabel(tile.file));
  if (unfinished) {
    unfinished.element.closest("details").open = true;
    unfinished.input.focus();
    return;
  }
  const row = file => [fromBase64(file), decisionOn(file), decisionOn(file) == "relabel" ? asText(newLabelOf(file)) : ""];
  saveTable("decisions.csv", [["file", "decision", "label"], ...files.filter(decisionOn).map(row)], ",");
}

for (const { element, file, select, input } of tiles) {
  select.addEventListener("input", () => work.set(`decision ${keys.get(file)}`, select.value));
  input.addEventListener("input", () => work.set(`label ${keys.get(file)}`, input.value));
  element.addEventListener("input", show);
}
byId("save").addEventListener("click", save);
work.watch(show);
