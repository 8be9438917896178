// What the pages that take a reader's work share: keeping it, and saving it as a table.
const byId = id => document.getElementById(id);
const fromBase64 = text => new TextDecoder().decode(Uint8Array.from(atob(text), c => c.charCodeAt(0)));

// Each answer is stored under a key of its own, so that no tab writes over what another has done.
const work = {
  prefix: `secondpoll ${document.querySelector("[data-work]").dataset.work} `,
  // These are the answers that the browser refused to store.
  unstored: new Map(),

  get(name) {
    try {
      return this.unstored.get(name) ?? localStorage.getItem(this.prefix + name) ?? "";
    } catch {
      return "";
    }
  },

  set(name, answer) {
    try {
      localStorage.setItem(this.prefix + name, answer);
      this.unstored.delete(name);
    } catch {
      this.unstored.set(name, answer);
    }
  },

  warning() {
    return this.unstored.size > 0 && "This browser cannot keep your work: save before you leave.";
  },

  // Calls `show` now, and whenever another tab may have changed the answers.
  watch(show) {
    for (const event of ["storage", "pageshow", "focus"]) addEventListener(event, () => show());
    addEventListener("beforeunload", event => this.unstored.size > 0 && event.preventDefault());
    show();
  },
};

// A spreadsheet would run a cell that begins like a formula.
const asText = cell => (isNaN(cell) ? cell.replace(/^(?='*[=+@-])/, "'") : cell);

function saveTable(file, rows, separator) {
  const quoted = cell => `"${cell.replaceAll('"', '""')}"`;
  const lines = rows.map(cells => cells.map(quoted).join(separator) + "\n");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  link.download = file;
  link.click();
}
