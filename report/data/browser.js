// The image browser. Users' text enters the page through textContent alone.
"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const viewer = byId("viewer");
  if (!viewer) return;

  const FLAGS = ["distinct", "selected", "novel"];
  const COLOURS = ["#e5484d", "#2f7de1", "#f08c00", "#12a37f", "#a454d6", "#d6409f", "#0e9bb5", "#7c9a12"];
  const BOLD_BOXES = 8;
  const images = JSON.parse(byId("gallery").textContent).sort((a, b) => a.place - b.place);
  let current = images[0];
  let pairs = []; // the listed captions, each as its row and its box
  let held = null;

  function add(parent, tag, className = "", text = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
  }

  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const percent = (part, whole) => `${(100 * part) / whole}%`;
  const magnitude = (size) => (size < 1e-4 ? size.toExponential(0) : size.toFixed(4));
  const signed = (delta) => (delta ? (delta > 0 ? "+" : "−") + magnitude(Math.abs(delta)) : "0");

  function applyFilters() {
    const flags = FLAGS.filter((flag) => viewer.querySelector(`[name=${flag}]`).checked);
    const query = byId("search").value.trim().toLowerCase();
    const has = (text) => text.toLowerCase().includes(query);
    for (const image of images) {
      const isNamed = has(image.name) || has(image.id);
      image.passing = image.captions.filter((one) => flags.every((flag) => one[flag]) && (isNamed || has(one.text)));
      image.tile.hidden = !image.passing.length && !(isNamed && !flags.length);
      image.tile.querySelector(".count").textContent = image.passing.length;
    }
    const left = visibleImages();
    const total = left.reduce((sum, image) => sum + image.passing.length, 0);
    byId("matches").textContent = `${counted(total, "caption")} in ${counted(left.length, "image")}`;
    byId("nothing").hidden = left.length > 0;
    byId("image").hidden = left.length === 0;
    show(left.includes(current) ? current : (left[0] ?? current));
  }

  const visibleImages = () => images.filter((image) => !image.tile.hidden);

  function addTile(image) {
    const tile = (image.tile = add(byId("strip"), "button", "tile"));
    Object.assign(tile, { title: image.name, tabIndex: -1, onclick: () => show(image) });
    if (image.photo) Object.assign(add(tile, "img"), { decoding: "async", alt: image.name, src: image.photo });
    else add(tile, "span", "name", image.id);
    if ("sampled" in viewer.dataset) add(tile, "span", `group ${image.group}`, image.group);
    add(tile, "span", "count");
  }

  function show(image) {
    current.tile.removeAttribute("aria-current");
    current.tile.tabIndex = -1;
    current = image;
    image.tile.setAttribute("aria-current", "true");
    image.tile.tabIndex = 0;
    reveal(image.tile, byId("strip"));
    describe(image);
    drawStage(image);
    listCaptions(image);
  }

  function describe(image) {
    byId("image-name").textContent = image.name;
    const scores = byId("image-scores");
    scores.replaceChildren();
    for (const [subset, name] of [["all", "f(C)"], ["distinct", "f(C*)"], ["selected", "selected"]]) {
      if (image.spice[subset] !== null) add(add(scores, "span", "", `${name} `), "b", "", image.spice[subset].toFixed(3));
    }
    addValues(scores, image.added);
    add(scores, "span", "", image.references.length ? counted(image.references.length, "reference") : "no references");
    byId("references").replaceChildren();
    byId("references").hidden = !image.references.length;
    for (const reference of image.references) add(byId("references"), "li", "", reference);
  }

  function addValues(parent, values) {
    for (const [name, meaning, value] of values ?? []) {
      if (value !== null) add(Object.assign(add(parent, "span", "added", `${name} `), { title: meaning }), "b", "", value);
    }
  }

  function drawStage(image) {
    const stage = byId("stage");
    stage.replaceChildren();
    stage.hidden = !image.frame;
    if (!image.frame) return;
    stage.style.setProperty("--shape", image.frame[0] / image.frame[1]);
    if (image.photo) Object.assign(add(stage, "img"), { alt: image.name, src: image.photo });
    else add(stage, "span", "absent", image.problem);
    add(stage, "div", "spotlight").hidden = true;
  }

  function listCaptions(image) {
    const captions = [...image.passing];
    if (byId("order").value === "delta") captions.sort((a, b) => (b.delta ?? 0) - (a.delta ?? 0));
    const total = image.captions.length;
    byId("caption-count").textContent = (captions.length < total ? `${captions.length} of ` : "") + counted(total, "caption");
    byId("captions").replaceChildren();
    byId("captions").scrollTop = 0;
    held = null;
    pairs = captions.map((caption, position) => {
      const pair = { caption, row: addRow(caption), box: caption.box && addBox(caption, image.frame) };
      for (const part of partsOf(pair)) {
        part.dataset.rank = caption.rank;
        part.style.setProperty("--colour", COLOURS[position % COLOURS.length]);
        part.classList.toggle("bold", position < BOLD_BOXES && Boolean(pair.box));
        part.setAttribute("aria-pressed", "false");
        part.tabIndex = position ? -1 : 0;
        part.onmousemove = part.onfocus = () => light(pair, part);
        part.onmouseleave = part.onblur = () => light(held, part);
        part.onclick = () => hold(held === pair ? null : pair, part);
      }
      return pair;
    });
    // Small boxes lie on top, so that they can be reached inside large ones.
    const area = ({ caption }) => caption.box[2] * caption.box[3];
    const boxed = pairs.filter((pair) => pair.box).sort((a, b) => area(b) - area(a));
    boxed.forEach((pair, layer) => (pair.box.style.zIndex = layer + 1));
    if (!total) add(byId("captions"), "p", "missing", "This image kept no caption.");
  }

  const partsOf = (pair) => (pair ? [pair.row, pair.box].filter(Boolean) : []);

  function addRow(caption) {
    const row = add(byId("captions"), "button", "caption");
    add(row, "span", "rank", caption.rank);
    const said = add(row, "span", "said");
    add(said, "span", "text", caption.text);
    for (const flag of FLAGS) if (caption[flag]) add(said, "span", `flag ${flag}`, flag);
    addValues(said, caption.added);
    add(row, "span", "score", caption.score?.toFixed(2) ?? "–");
    add(row, "span", caption.distinct ? "delta gain" : "delta", "delta" in caption ? signed(caption.delta) : "–");
    const addNearest = (kind, text) => {
      const line = add(row, "span", "nearest");
      add(line, "i", "", kind);
      add(line, "span", "", text);
    };
    if ("training" in caption) {
      addNearest("training", `${caption.training} (${caption.distance ? counted(caption.distance, "edit") : "the same"})`);
    }
    if ("delta" in caption) addNearest("reference", caption.reference ?? "none shares a word");
    return row;
  }

  function addBox(caption, [width, height]) {
    const box = add(byId("stage"), "button", "box");
    const [x, y, w, h] = caption.box;
    const within = (value, end) => Math.min(Math.max(value, 0), end);
    const [left, top] = [within(x, width), within(y, height)];
    Object.assign(box.style, {
      left: percent(left, width),
      top: percent(top, height),
      width: percent(within(x + w, width) - left, width),
      height: percent(within(y + h, height) - top, height),
    });
    box.setAttribute("aria-label", caption.text);
    add(box, "span", "", caption.rank);
    return box;
  }

  function light(pair, source) {
    for (const part of viewer.querySelectorAll(".lit")) part.classList.remove("lit");
    for (const part of partsOf(pair)) part.classList.add("lit");
    if (pair && source === pair.box) reveal(pair.row, byId("captions"));
    const spotlight = viewer.querySelector(".spotlight");
    if (!spotlight) return;
    spotlight.hidden = !pair?.box;
    if (spotlight.hidden) return;
    spotlight.style.cssText = pair.box.style.cssText;
    spotlight.style.zIndex = pairs.length + 1;
    spotlight.classList.toggle("high", parseFloat(pair.box.style.top) < 8);
    spotlight.classList.toggle("right", parseFloat(pair.box.style.left) > 50);
    spotlight.replaceChildren();
    add(spotlight, "span", "", pair.caption.text);
  }

  function hold(pair, source) {
    for (const part of partsOf(held)) part.setAttribute("aria-pressed", "false");
    held = pair;
    for (const part of partsOf(held)) part.setAttribute("aria-pressed", "true");
    light(held, source);
  }

  // Unlike scrollIntoView, this leaves the page itself where it is.
  function reveal(element, list) {
    const [inner, outer] = [element.getBoundingClientRect(), list.getBoundingClientRect()];
    const beyond = (start, end) => Math.min(inner[start] - outer[start], Math.max(inner[end] - outer[end], 0));
    list.scrollBy(beyond("left", "right"), beyond("top", "bottom"));
  }

  function stepImage(step) {
    const left = visibleImages();
    const next = left[left.indexOf(current) + step];
    if (!next) return;
    show(next);
    next.tile.focus({ preventScroll: true });
  }

  function stepCaption(step, from) {
    const parts = pairs.map((pair) => (from.matches(".box") ? pair.box : pair.row)).filter(Boolean);
    parts[parts.indexOf(from) + step]?.focus();
  }

  viewer.onkeydown = (event) => {
    if (!event.target.matches("button") || event.altKey || event.metaKey || event.ctrlKey) return;
    const action = {
      ArrowLeft: () => stepImage(-1),
      ArrowRight: () => stepImage(1),
      ArrowUp: () => stepCaption(-1, event.target),
      ArrowDown: () => stepCaption(1, event.target),
      Escape: () => hold(null),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };
  viewer.querySelector(".filters").oninput = applyFilters;
  images.forEach(addTile);
  applyFilters();
})();
