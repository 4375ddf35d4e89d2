// Which captions pass the browser's filters.
const FLAGS = ["false", "invented", "unreferenced", "unsupported", "mismatch", "novel", "distinct", "selected"];
const IN_WORD = "[\\p{L}\\p{M}\\p{N}_]";
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

// Whole words in a row, in any letter case. A star stands for the rest of a word.
function patternOf(query) {
  const characters = Array.from(query.trim());
  if (!characters.length) return null;
  const hasEdge = (character) => new RegExp(`${IN_WORD}|\\*`, "u").test(character) && !UNSPACED.test(character);
  const hasWord = new RegExp(IN_WORD, "u").test(query);
  const words = query
    .trim()
    .replace(/\*+/g, (stars) => (hasWord ? "*" : stars))
    .replace(/[\\^$.*+?()[\]{}|/]/g, (sign) => (sign === "*" && hasWord ? `${IN_WORD}*` : `\\${sign}`))
    .replace(/\s+/g, "\\s+")
    .replace(/['’]/g, "['’]");
  const [before, after] = [[characters[0], `(?<!${IN_WORD})`], [characters.at(-1), `(?!${IN_WORD})`]].map(
    ([character, edge]) => (hasWord && hasEdge(character) ? edge : ""),
  );
  return new RegExp(before + words + after, "giu");
}

// As marks, whose places count code points.
function foundIn(text, pattern) {
  let [units, points] = [0, 0];
  const placeOf = (index) => {
    points += Array.from(text.slice(units, index)).length;
    units = index;
    return points;
  };
  return [...text.matchAll(pattern)].map((match) => [placeOf(match.index), placeOf(match.index + match[0].length), "found", ""]);
}

class Filter {
  constructor(view, setup) {
    const valueOf = (name) => view[name] ?? "";
    for (const name of ["object", "claim", "denied", "defect", "decision", "reason", "source"]) this[name] = valueOf(name);
    this.pattern = patternOf(valueOf("text"));
    this.file = valueOf("file").trim().toLowerCase();
    this.run = valueOf("run");
    this.place = setup.runs.findIndex((run) => run.name === this.run);
    this.flags = FLAGS.filter(valueOf);
    this.absent = setup.absent;
  }

  get isOfCaptions() {
    return Boolean(this.pattern || this.flags.length || this.object || this.claim || this.denied || this.defect || this.decision);
  }

  hasDefect({ defects = [] }) {
    return defects.some(([kind]) => this.defect === "any" || kind === this.defect);
  }

  passes(caption) {
    return (
      this.flags.every((flag) => caption[flag]) &&
      (!this.pattern || caption.text.search(this.pattern) >= 0) &&
      (!this.object || caption[this.absent]?.includes(this.object)) &&
      (!this.claim || caption.unsupported?.includes(this.claim)) &&
      (!this.defect || this.hasDefect(caption)) &&
      (!this.denied || caption.fault?.includes(this.denied)) &&
      ["decision", "reason", "source"].every((name) => !this[name] || caption[name] === this[name])
    );
  }

  isOf(place) {
    return !this.run || place === this.place;
  }

  // Each run's captions that pass, or null if the image does not. The chart of objects is of the shared images.
  passing(image) {
    if (![image.id, image.name].some((name) => name.toLowerCase().includes(this.file))) return null;
    if (this.object && !image.shared) return null;
    const candidates = (run) => (this.decision === "dropped" ? (run.dropped ?? []) : run.captions);
    const found = image.runs.map((run, place) => (this.isOf(place) ? candidates(run).filter((one) => this.passes(one)) : []));
    const passesEmpty = (run) => (this.isOfCaptions ? this.defect && this.passes({ text: "", defects: run.defects }) : !run.absent || run.dropped);
    return found.some((own) => own.length) || image.runs.some((run, place) => this.isOf(place) && passesEmpty(run)) ? found : null;
  }
}
