// A caption's text with its marks, and the notes under it.
const MARK_TITLES = {
  false: "Judged false, with a belief of ",
  fault: "The judge denies: ",
  invented: "Invented: ",
  unreferenced: "Not in the references: ",
  unsupported: "No reference says: ",
  mismatch: "Probably not about this photo",
  removed: "Removed by curate",
  found: "Matches the search",
};

// Marks may overlap, so the text is cut wherever one starts or ends. Their places count code points.
function addMarkedText(parent, { text, marks = [] }) {
  const characters = Array.from(text);
  parent.dir = "auto";
  const cuts = [...new Set([0, characters.length, ...marks.flatMap(([start, end]) => [start, end])])].sort((a, b) => a - b);
  cuts.slice(1).forEach((end, at) => {
    const piece = characters.slice(cuts[at], end).join("");
    const over = marks.filter((mark) => mark[0] <= cuts[at] && end <= mark[1]);
    if (!over.length) return parent.append(piece);
    const mark = add(parent, "mark", ["mark", ...new Set(over.map((one) => one[2]))].join(" "), piece);
    mark.title = [...new Set(over.map(([, , kind, what]) => MARK_TITLES[kind] + what))].join("\n");
  });
}

function addNote(parent, kind, text = "", title = kind) {
  const line = add(parent, "span", `remark ${kind}`);
  add(line, "i", "", title);
  return Object.assign(add(line, "span", "", text), { dir: "auto" });
}

function addEdits(parent, [distance, steps]) {
  for (const [step, words] of steps) {
    add(parent, { "=": "span", "-": "del", "+": "ins" }[step], "", words);
    parent.append(" ");
  }
  parent.append(`(${distance ? counted(distance, "edit") : "the same"})`);
}

// A paragraph has too many to show at once.
function addNotes(parent, caption, isListed) {
  const { fault, invented, unreferenced, unsupported = [], edits = [] } = caption;
  const folded = (title) => {
    const details = add(parent, "details", "remarks");
    add(details, "summary", "", title);
    return details;
  };
  if (fault && !isListed) addNote(parent, "fault", fault.join("; "), "the judge denies");
  if (invented && !isListed) addNote(parent, "invented", invented.join(", "));
  if (unreferenced && !isListed) addNote(parent, "unreferenced", unreferenced.join(", "), "not in the references");
  if (unsupported.length > 8 && !isListed) add(folded(counted(unsupported.length, "unsupported claim")), "p", "", unsupported.join("; "));
  else if (unsupported.length && !isListed) addNote(parent, "unsupported", unsupported.join("; "));
  if (edits.length > 1 && !isListed) {
    const details = folded("Each sentence's nearest training caption");
    for (const edit of edits) addEdits(add(details, "p", "training"), edit);
  } else for (const edit of edits) addEdits(addNote(parent, "training"), edit);
  if ("delta" in caption) addNote(parent, "reference", caption.reference ?? "none shares a word");
}

function addValues(parent, values) {
  for (const [name, meaning, value] of values ?? []) {
    if (value !== null) add(Object.assign(add(parent, "span", "added", `${name} `), { title: meaning }), "b", "", value);
  }
}

function addDefects(parent, defects, setup) {
  for (const [kind, detail] of defects ?? []) addFlagged(parent, "defect", setup.defects[kind], detail);
}

function addFlagged(parent, kind, flag, words) {
  const line = add(parent, "span", "flagged");
  add(line, "span", `flag ${kind}`, flag);
  line.append(` ${words}`);
}

function addDecision(parent, { decision, source, reason, detail, before }) {
  if (decision) addFlagged(parent, decision, decision, `from ${source}; ${reason}${detail ? ` (${detail})` : ""}`);
  if (before) addMarkedText(addNote(parent, "before"), before);
}

function addDropped(parent, captions, isOpen) {
  if (!captions.length) return;
  const details = Object.assign(add(parent, "details", "dropped-captions"), { open: isOpen || captions.length < 3 });
  add(details, "summary", "", `${counted(captions.length, "caption")} that curate dropped`);
  for (const caption of captions) {
    const block = add(details, "div", "gone");
    addMarkedText(add(block, "p", "text"), caption);
    addDecision(block, caption);
  }
}

function addProse(parent, caption, setup) {
  const block = add(parent, "div", "caption prose");
  addMarkedText(add(block, "p", "text"), caption);
  addValues(block, caption.added);
  addDefects(block, caption.defects, setup);
  addDecision(block, caption);
  if (caption.unjudged) add(block, "span", "flag unchecked", "not judged");
  addNotes(block, caption, false);
  return block;
}

function addListed(parent, caption, setup) {
  const magnitude = (size) => (size < 1e-4 ? size.toExponential(0) : size.toFixed(4));
  const signed = (delta) => (delta ? (delta > 0 ? "+" : "−") + magnitude(Math.abs(delta)) : "0");
  const row = add(parent, "button", "caption listed");
  add(row, "span", "rank", caption.rank);
  const said = add(row, "span", "said");
  addMarkedText(add(said, "span", "text"), caption);
  for (const flag of ["distinct", "selected", "novel"]) if (caption[flag]) add(said, "span", `flag ${flag}`, flag);
  if (caption.unchecked) add(said, "span", "flag unchecked", "claims not checked").title = "Only an image's ten best captions are";
  if (caption.unjudged) add(said, "span", "flag unchecked", "not judged");
  addValues(said, caption.added);
  addDefects(said, caption.defects, setup);
  addDecision(said, caption);
  add(row, "span", "score", caption.score?.toFixed(2) ?? "–");
  add(row, "span", caption.distinct ? "delta gain" : "delta", "delta" in caption ? signed(caption.delta) : "–");
  addNotes(row, caption, true);
  return row;
}
