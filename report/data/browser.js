// The image browser. Its form holds the view, and the URL's fragment repeats what differs from the start.
(() => {
  const viewer = byId("viewer");
  if (!viewer) return;

  const setup = JSON.parse(byId("setup").textContent);
  const images = JSON.parse(byId("gallery").textContent);
  const measures = new Map(setup.measures.map((one) => [one.name, one]));
  const form = viewer.querySelector("form");
  const fields = form.elements;
  const flagBoxes = [...form.querySelectorAll("[type=checkbox]")];
  let listed = []; // the images that pass the filters, in order
  let current = null;

  const valueOf = (field) => (field.type === "checkbox" ? (field.checked ? "1" : "") : field.value);
  if (measures.has(setup.merit)) fields.sort.value = setup.merit;
  const defaults = new Map([...fields].map((field) => [field, valueOf(field)]));

  function readFragment() {
    const view = new URLSearchParams(location.hash.slice(1));
    const isView = location.hash.includes("=");
    if (current && !isView) return; // a link to a section leaves the browser as it is
    for (const [field, usual] of defaults) {
      const value = view.get(field.name) ?? usual;
      if (field.type === "checkbox") field.checked = Boolean(value);
      else field.value = field.options && ![...field.options].some((one) => one.value === value) ? usual : value;
    }
    update(images.find((image) => image.id === view.get("image")));
    if (!isView) return;
    byId("browser").scrollIntoView();
    (listed.length ? current.tile : fields.text).focus({ preventScroll: true });
  }

  function writeFragment() {
    const changed = [...defaults].filter(([field, usual]) => valueOf(field) !== usual);
    const view = new URLSearchParams(changed.map(([field]) => [field.name, valueOf(field)]));
    view.set("image", current.id);
    history.replaceState(null, "", `#${view}`);
  }

  function sortKey(image) {
    const values = image.runs.map((run) => run.measures[fields.sort.value] ?? NaN);
    const known = values.filter((value) => !isNaN(value));
    const of = fields.of?.value ?? "1";
    if (of === "spread") return known.length > 1 ? Math.max(...known) - Math.min(...known) : NaN;
    if (of === "mean") return known.reduce((sum, value) => sum + value, 0) / known.length;
    return values[of - 1] - (fields.minus?.value ? values[fields.minus.value - 1] : 0);
  }

  function update(wanted) {
    const flags = flagBoxes.filter((box) => box.checked).map((box) => box.name);
    const [query, object] = [fields.text.value.trim().toLowerCase(), fields.object.value];
    const has = (text) => text.toLowerCase().includes(query);
    for (const image of images) {
      const isNamed = has(image.name) || has(image.id);
      const passes = (one) =>
        flags.every((flag) => one[flag]) && (isNamed || has(one.text)) && (!object || one[setup.absent]?.includes(object));
      image.passing = image.runs.map((run) => run.captions.filter(passes));
      image.count = image.passing.flat().length;
      image.tile.hidden = !image.count && !(isNamed && !flags.length && !object);
      image.key = sortKey(image);
      image.tile.querySelector(".key").textContent = isNaN(image.key) ? "–" : shortNumber(Number(image.key.toFixed(6)));
    }
    const sign = fields.order.value === "up" ? 1 : -1;
    const ordered = [...images].sort((a, b) => isNaN(a.key) - isNaN(b.key) || sign * (a.key - b.key) || 0);
    byId("strip").append(...ordered.map((image) => image.tile));
    listed = ordered.filter((image) => !image.tile.hidden);
    const total = listed.reduce((sum, image) => sum + image.count, 0);
    byId("matches").textContent = `${counted(total, "caption")} in ${counted(listed.length, "image")}.`;
    const measure = measures.get(fields.sort.value);
    byId("sort-meaning").textContent = measure ? `${measure.label}: ${measure.meaning}` : "";
    if (fields.minus) fields.minus.hidden = isNaN(fields.of.value);
    byId("nothing").hidden = listed.length > 0;
    byId("image").hidden = listed.length === 0;
    describeObject(object);
    show(listed.includes(wanted) ? wanted : (listed[0] ?? images[0]));
  }

  function describeObject(object) {
    const [, count = 0, ids = []] = setup.invented.find(([name]) => name === object) ?? [];
    const part = (selector) => byId("object").querySelector(selector);
    byId("object").hidden = !object;
    const here = images.filter((image) => image.runs.some((run) => run.captions.some((one) => one[setup.absent]?.includes(object))));
    part("span").textContent = `“${object}” is ${setup.absent === "invented" ? "invented" : "not in the references"} in ${counted(count || here.length, "image")}; this page holds ${here.length}.`;
    part("summary").textContent = ids.length < count ? `The ids of the first ${ids.length}` : "The ids of all";
    part("p").textContent = ids.join(", ");
    part("details").hidden = here.length >= count;
    part("details").open = !here.length;
  }

  function addTile(image) {
    const tile = (image.tile = add(byId("strip"), "button", "tile"));
    Object.assign(tile, { title: image.name, tabIndex: -1, onclick: () => choose(image) });
    if (image.photo) Object.assign(add(tile, "img"), { decoding: "async", alt: image.name, src: image.photo });
    else add(tile, "span", "name", image.id);
    add(tile, "span", "key");
  }

  function choose(image) {
    show(image);
    writeFragment();
  }

  function show(image) {
    if (current) Object.assign(current.tile, { ariaCurrent: null, tabIndex: -1 });
    Object.assign((current = image).tile, { ariaCurrent: "true", tabIndex: 0 });
    reveal(image.tile, byId("strip"));
    byId("image-name").textContent = image.name;
    byId("reference-count").textContent = image.references.length ? counted(image.references.length, "reference") : "No references";
    byId("references").replaceChildren();
    byId("references").hidden = !image.references.length;
    for (const reference of image.references) add(byId("references"), "li", "", reference);
    const stage = byId("stage");
    stage.replaceChildren();
    stage.hidden = !image.frame;
    if (image.frame) stage.style.setProperty("--shape", image.frame[0] / image.frame[1]);
    if (image.photo) Object.assign(add(stage, "img"), { alt: image.name, src: image.photo });
    else add(stage, "span", "absent", image.problem);
    byId("runs").replaceChildren();
    image.runs.forEach((_, place) => addRun(image, place));
    stage.querySelector(".layer")?.removeAttribute("hidden");
  }

  function addRun(image, place) {
    const [run, { name, kind }] = [image.runs[place], setup.runs[place]];
    const card = add(byId("runs"), "article", `said-by run-${place % 10}`);
    const header = add(card, "header");
    if (image.runs.length > 1) add(header, "h4", "run", name);
    const values = add(header, "p", "measures");
    const isAdded = (key) => run.added?.some(([own]) => own === key);
    for (const key of new Set([...setup.shown, fields.sort.value])) {
      if (!(key in run.measures) || isAdded(key)) continue;
      const { label, meaning } = measures.get(key);
      add(Object.assign(add(values, "span", "", `${label} `), { title: meaning }), "b", "", shortNumber(run.measures[key]));
    }
    addValues(values, run.added);
    if (!run.captions.length) add(card, "p", "missing", "No caption of this image was kept.");
    else if (kind === "dense") addList(card, run, [...image.passing[place]]);
    else for (const caption of run.captions) addProse(card, caption);
  }

  function addList(card, run, captions) {
    if (fields.captions?.value === "delta") captions.sort((a, b) => (b.delta ?? 0) - (a.delta ?? 0));
    const total = run.captions.length;
    const titles = ["#", (captions.length < total ? `${captions.length} of ` : "") + counted(total, "caption"), "Score", "Δ"];
    const columns = add(card, "div", "columns");
    for (const title of titles) add(columns, "span", "", title);
    card.classList.add("list");
    const layer = Object.assign(add(byId("stage"), "div", "layer"), { hidden: true });
    new BoxedList(add(card, "div", "captions"), layer, captions, run.frame);
    // The photo shows one run's boxes at a time.
    for (const event of ["mouseenter", "focusin"]) {
      card.addEventListener(event, () => viewer.querySelectorAll(".layer").forEach((one) => (one.hidden = one !== layer)));
    }
  }

  viewer.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.target.closest("form") || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    const next = listed[listed.indexOf(current) + step];
    if (!next) return;
    choose(next);
    next.tile.focus({ preventScroll: true });
  };
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    update(["sort", "of", "minus", "order"].includes(target.name) ? null : current);
    writeFragment();
  };
  byId("object").querySelector("button").onclick = () => {
    fields.object.value = "";
    update(current);
    writeFragment();
    current.tile.focus({ preventScroll: true });
  };
  addEventListener("hashchange", readFragment);
  images.forEach(addTile);
  readFragment();
})();
