// The image browser. Its form holds the view, which the address repeats.
(() => {
  const viewer = byId("viewer");
  if (!viewer) return;

  const setup = JSON.parse(byId("setup").textContent);
  const images = JSON.parse(byId("gallery").textContent);
  const measures = new Map(setup.measures.map((one) => [one.name, one]));
  const form = viewer.querySelector("form");
  const fields = form.elements;
  let filter = null;
  let listed = []; // the images that pass the filters, in order
  let current = null;
  let lists = []; // of the current image, by run; null for one that is not dense
  let lastChanged = null;

  const view = () => Object.fromEntries(new FormData(form));

  function sortKey(image) {
    const values = image.runs.map((run) => run.measures[fields.sort.value] ?? NaN);
    const known = values.filter((value) => !isNaN(value));
    const of = fields.of?.value ?? "1";
    if (of === "spread") return known.length > 1 ? Math.max(...known) - Math.min(...known) : NaN;
    if (of === "mean") return known.reduce((sum, value) => sum + value, 0) / known.length;
    return values[of - 1] - (fields.minus?.value ? values[fields.minus.value - 1] : 0);
  }

  function update() {
    filter = new Filter(view(), setup);
    for (const image of images) {
      image.passing = filter.passing(image);
      image.key = sortKey(image);
    }
    const sign = fields.order.value === "up" ? 1 : -1;
    const isNamed = (image) => [image.id, image.name].some((name) => name.toLowerCase() === filter.file);
    const lead = (image) => 2 * isNamed(image) + Boolean(fields.photos?.checked && image.photo);
    listed = images.filter((image) => image.passing);
    listed.sort((a, b) => lead(b) - lead(a) || isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key) || 0);
    byId("strip").replaceChildren(...listed.map(tileOf));
    describeMatches();
    describeChoice();
    const measure = measures.get(fields.sort.value);
    byId("sort-meaning").textContent = measure ? `${measure.label}: ${measure.meaning}` : "";
    if (fields.minus) fields.minus.hidden = isNaN(fields.of.value);
  }

  function describeMatches() {
    const total = listed.reduce((sum, image) => sum + image.passing.flat().length, 0);
    byId("matches").textContent = `${counted(total, "caption")} in ${counted(listed.length, "image")}.`;
    const isPartlyChecked = (filter.claim || filter.flags.includes("unsupported")) && images.some((image) => image.runs.some((run) => run.captions.at(-1)?.unchecked));
    const ofDropped = filter.pattern && !filter.decision && new Filter({ ...view(), decision: "dropped" }, setup);
    const dropped = ofDropped ? images.flatMap((image) => ofDropped.passing(image) ?? []).flat().length : 0;
    byId("reach").textContent = [
      dropped && `“Dropped by curate” has ${dropped.toLocaleString("en")} more.`,
      images.length < setup.imageCount && `This page holds ${images.length.toLocaleString("en")} of the ${counted(setup.imageCount, "image")}.`,
      isPartlyChecked && "Only each image's ten best captions were checked.",
    ].filter(Boolean).join(" ");
  }

  // What a link of a chart has chosen, with the chart's own count.
  function describeChoice() {
    const kind = ["object", "claim", "denied"].find((name) => filter[name]);
    byId("chosen").hidden = !kind && !filter.reason;
    byId("chosen").firstChild.textContent = `Only those from ${filter.source} with the reason “${filter.reason}”.`;
    if (!kind) return;
    const [, ofAll, ofRuns] = setup.totals[kind].find(([name]) => name === filter[kind]) ?? [];
    const place = setup.runs.length > 1 ? filter.place : 0;
    const count = place < 0 ? ofAll : ofRuns?.[place];
    const alone = new Filter({ [kind]: filter[kind], run: filter.run }, setup);
    const held = images.filter((image) => alone.passing(image)).length;
    const verdict = { claim: "unsupported", denied: "denied by the judge" }[kind] ?? (setup.absent === "invented" ? "invented" : "not in the references");
    const of = filter.place < 0 ? "" : ` of ${setup.runs[filter.place].name}`;
    const reach = count > held ? `; this page holds ${held.toLocaleString("en")} of them` : count === held ? "" : " on this page";
    byId("chosen").firstChild.textContent = `“${filter[kind]}” is ${verdict} in ${counted(count ?? held, "image")}${of}${reach}.`;
  }

  function tileOf(image) {
    if (!image.tile) {
      image.tile = Object.assign(document.createElement("button"), { className: "tile", title: image.name, tabIndex: -1, onclick: () => choose(image) });
      if (image.photo) Object.assign(add(image.tile, "img"), { decoding: "async", alt: image.name, src: image.photo });
      else add(image.tile, "span", "name", image.id);
      add(image.tile, "span", "key");
    }
    image.tile.lastChild.textContent = isNaN(image.key) ? "–" : shortNumber(Number(image.key.toFixed(6)));
    return image.tile;
  }

  function remember(isNewEntry = false) {
    const place = lists.findIndex((list) => list?.held);
    address.write(current?.id, place >= 0 && `${place + 1}-${lists[place].held.caption.rank}`, isNewEntry);
  }

  function choose(image) {
    show(image);
    remember();
  }

  function show(image, absence) {
    if (current) Object.assign(tileOf(current), { ariaCurrent: null, tabIndex: -1 });
    [current, lists] = [image, []];
    byId("image").hidden = !image;
    byId("nothing").hidden = Boolean(image?.passing);
    byId("nothing").textContent = image ? "The link names this image, which does not pass the filters." : (absence ?? "No image on this page passes these filters.");
    byId("runs").replaceChildren();
    if (!image) return;
    Object.assign(tileOf(image), { ariaCurrent: "true", tabIndex: 0 });
    if (image.passing) reveal(image.tile, byId("strip"));
    byId("image-name").textContent = image.name;
    byId("blind").textContent = commonBlindSpots(image).map((spot) => BLIND_SPOTS[spot]).join(" ");
    byId("no-photo").textContent = image.photo ? "" : `No photo: ${image.problem}.`;
    byId("reference-count").textContent = image.references.length ? counted(image.references.length, "reference") : "";
    byId("references").replaceChildren();
    byId("references").hidden = !image.references.length;
    for (const reference of image.references) add(byId("references"), "li", "", reference).dir = "auto";
    fillStage(byId("stage"), image);
    const onHold = (holder) => {
      for (const list of lists) if (list !== holder) list?.hold(null);
      remember();
    };
    const options = { setup, filter, measures, sort: fields.sort.value, isByDelta: fields.captions?.value === "delta", onHold };
    lists = image.runs.map((_, place) => addRun(image, place, options));
    (lists[filter.place] ?? lists.find(Boolean))?.showBoxes();
  }

  function restore(id, held, takesFocus) {
    update();
    const named = images.find((image) => image.id === id) ?? images.find((image) => image.name === id);
    const isSampled = images.length < setup.imageCount;
    const cause = isSampled ? `It holds ${images.length.toLocaleString("en")} of the ${counted(setup.imageCount, "image")}; a larger --sample may add it.` : "No run here has it.";
    if (id && !named) show(null, `Image ${id} is not on this page. ${cause}`);
    else show(named ?? listed[0]);
    const [place, rank] = (held ?? "").split("-").map(Number);
    const list = lists[place - 1];
    list?.showBoxes();
    list?.hold(list.pairs.find((pair) => pair.caption.rank === rank) ?? null);
    if (takesFocus && current?.passing) current.tile.focus({ preventScroll: true });
    lastChanged = null;
  }

  viewer.onkeydown = (event) => {
    if (event.target.closest("form") || event.altKey || event.metaKey || event.ctrlKey) return;
    const [across, down] = [{ ArrowLeft: -1, ArrowRight: 1 }[event.key], { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    const list = lists.find((one) => one && !one.layer.hidden);
    if (event.key === "Escape" && list?.held) list.choose(null);
    if (down && list && event.target.id !== "references") {
      event.preventDefault();
      list.step(event.target, down);
    }
    if (!across) return;
    event.preventDefault();
    const next = listed[listed.indexOf(current) + across];
    if (!next) return;
    choose(next);
    next.tile.focus({ preventScroll: true });
  };
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    const isOfOrder = ["sort", "of", "minus", "order", "photos", "file"].includes(target.name);
    if (target.name === "decision") fields.reason.value = fields.source.value = "";
    if (isOfOrder && fields.photos && target.matches("select")) fields.photos.checked = false;
    update();
    show(!isOfOrder && current?.passing ? current : listed[0]);
    // Back undoes a whole search, and not one letter of it.
    remember(target.type !== "search" || target !== lastChanged);
    lastChanged = target;
  };
  byId("chosen").querySelector("button").onclick = () => {
    for (const name of ["object", "claim", "denied", "reason", "source", "decision", "run"]) if (fields[name]) fields[name].value = "";
    update();
    show(current ?? listed[0]);
    remember(true);
    current?.tile.focus({ preventScroll: true });
  };
  if (measures.has(setup.sort)) fields.sort.value = setup.sort;
  if (setup.exhibit) showExhibit(setup.exhibit, images, setup);
  const address = new Address(form, restore);
  address.read();
})();
