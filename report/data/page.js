// What the whole page shares. Users' text enters it through textContent alone.
const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const shortNumber = (value) => (Number.isInteger(value) ? String(value) : value.toFixed(Math.abs(value) < 10 ? 3 : 1));

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

// A heading of the scores sorts the runs, best first; once more reverses them.
for (const heading of document.querySelectorAll(".scores thead th")) {
  heading.firstElementChild.onclick = () => {
    const first = heading.dataset.better === "higher" ? "descending" : "ascending";
    const order = heading.ariaSort === first ? { ascending: "descending", descending: "ascending" }[first] : first;
    for (const other of heading.parentElement.children) other.ariaSort = other === heading ? order : null;
    const keyOf = (row) => {
      const cell = row.cells[heading.cellIndex];
      return heading.dataset.better ? Number(cell.dataset.value) : cell.textContent;
    };
    const sign = order === "ascending" ? 1 : -1;
    const compare = (a, b) =>
      typeof a === "string" ? sign * a.localeCompare(b, "en", { numeric: true }) : isNaN(a) - isNaN(b) || sign * (a - b) || 0;
    for (const body of heading.closest("table").tBodies) {
      body.append(...[...body.querySelectorAll("tr:not(.topic)")].sort((a, b) => compare(keyOf(a), keyOf(b))));
    }
  };
}

// A table that is wider than the page says so.
for (const box of document.querySelectorAll(".scrolls")) {
  const hint = Object.assign(document.createElement("p"), { className: "note sideways", textContent: "Scroll the table sideways for more columns →" });
  box.before(hint);
  new ResizeObserver(() => (hint.hidden = box.scrollWidth <= box.clientWidth + 1)).observe(box);
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll(":is(section, #answers, .trust) > details:not([open])")];
  for (const part of folded) part.open = true;
  addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
});
