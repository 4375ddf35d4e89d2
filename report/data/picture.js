// An image on the page: its photo, each run's text, and the example of the first screen.
const BLIND_SPOTS = {
  objects: "Its objects are not known, so no invention can be marked.",
  references: "It has no references, so no claim was checked against any.",
  judge: "The judge gave no verdict here, so nothing can be marked false.",
};

const commonBlindSpots = ({ runs }) => Object.keys(BLIND_SPOTS).filter((spot) => runs.every((run) => run.blind?.includes(spot)));

function fillStage(stage, image) {
  stage.replaceChildren();
  stage.hidden = !image.frame;
  if (image.frame) stage.style.setProperty("--shape", image.frame[0] / image.frame[1]);
  if (image.photo) Object.assign(add(stage, "img"), { alt: image.name, src: image.photo });
}

const SPOT_OF_MARK = { invented: "objects", false: "judge", unreferenced: "references", unsupported: "references" };

function showExhibit({ id, kind, places, runs }, images, setup) {
  const [figure, image] = [byId("exhibit"), images.find((one) => one.id === id)];
  const [stage, quotes] = figure.children;
  figure.hidden = false;
  fillStage(stage, image);
  stage.hidden = !image.photo;
  const layer = add(stage, "div", "layer");
  const boxed = places.find((place, at) => image.runs[place].frame && runs[at].some((one) => one.box));
  runs.forEach((captions, at) => {
    const place = places[at];
    const quote = add(quotes, "div", `quote run-${place % 10}`);
    if (runs.length > 1) add(quote, "bdi", "run long", setup.runs[place].name);
    if (!captions.length) add(quote, "p", "", "No caption.");
    captions.forEach((caption, position) => {
      const line = add(quote, "p", "text");
      if (place === boxed && caption.box) {
        const parts = [addBox(layer, "div", caption, image.runs[place].frame), add(layer, "span", "tag", caption.rank), add(line, "span", "rank", caption.rank)];
        for (const part of parts) setColour(part, position, true);
        Object.assign(parts[1].style, { left: parts[0].style.left, top: parts[0].style.top });
      }
      addMarkedText(line, caption);
      addDefects(quote, caption.defects, setup);
    });
    if (image.runs[place].blind?.includes(SPOT_OF_MARK[kind])) add(quote, "span", "blind", BLIND_SPOTS[SPOT_OF_MARK[kind]]);
  });
  keepTagsApart(layer);
}

// Returns its list of captions and boxes, if it is a dense run's.
function addRun(image, place, { setup, filter, measures, sort, isByDelta, onHold }) {
  const [run, { name, kind }] = [image.runs[place], setup.runs[place]];
  const card = add(byId("runs"), "article", `said-by run-${place % 10}`);
  const header = add(card, "header");
  if (image.runs.length > 1) add(header, "h4", "run long", name);
  const values = add(header, "p", "measures");
  const isAdded = (key) => run.added?.some(([own]) => own === key);
  for (const key of new Set([...setup.shown, sort])) {
    if (!(key in run.measures) || !measures.has(key) || isAdded(key)) continue;
    const { label, meaning } = measures.get(key);
    add(Object.assign(add(values, "span", "", `${label} `), { title: meaning }), "b", "", shortNumber(run.measures[key]));
  }
  addValues(values, run.added);
  for (const spot of run.blind ?? []) if (!commonBlindSpots(image).includes(spot)) add(header, "p", "blind", BLIND_SPOTS[spot]);
  addDefects(header, run.defects, setup);
  const passing = image.passing?.[place] ?? [];
  const found = (one) => (filter.pattern && passing.includes(one) ? { ...one, marks: [...(one.marks ?? []), ...foundIn(one.text, filter.pattern)] } : one);
  let list = null;
  if (!run.captions.length) add(card, "p", "missing", run.absent && !run.dropped ? "This run does not have this image." : "No caption of this image was kept.");
  else if (kind !== "dense") for (const caption of run.captions) addProse(card, found(caption), setup);
  else {
    const isNarrowed = image.passing && filter.isOf(place) && filter.decision !== "dropped";
    const captions = (isNarrowed ? passing : run.captions).map(found);
    list = addList(card, run, isByDelta ? captions.sort((a, b) => (b.delta ?? 0) - (a.delta ?? 0)) : captions, setup, onHold);
  }
  addDropped(card, (filter.decision === "dropped" && passing.length ? passing : (run.dropped ?? [])).map(found), filter.decision === "dropped");
  return list;
}

function addList(card, run, captions, setup, onHold) {
  const total = run.captions.length;
  const titles = ["#", (captions.length < total ? `${captions.length} of ` : "") + counted(total, "caption"), "Score", "Δ"];
  const columns = add(card, "div", "columns");
  for (const title of titles) add(columns, "span", "", title);
  card.classList.add("list");
  const layer = Object.assign(add(byId("stage"), "div", "layer"), { hidden: true });
  const list = new BoxedList(add(card, "div", "captions"), layer, captions, run.frame, setup, onHold);
  for (const event of ["mouseenter", "focusin"]) card.addEventListener(event, () => list.showBoxes());
  return list;
}
