// A run's listed captions and their boxes on the photo, each of which lights the other.
const BOX_COLOURS = ["#d93a40", "#2470d0", "#c26a00", "#0f8667", "#9747c9", "#c9338f", "#0b8299", "#66800d"];

// Unlike scrollIntoView, this leaves the page itself where it is.
function reveal(element, list) {
  const [inner, outer] = [element.getBoundingClientRect(), list.getBoundingClientRect()];
  const beyond = (start, end) => Math.min(inner[start] - outer[start], Math.max(inner[end] - outer[end], 0));
  list.scrollBy(beyond("left", "right"), beyond("top", "bottom"));
}

class BoxedList {
  held = null;

  constructor(list, layer, captions, frame, setup, onHold) {
    Object.assign(this, { list, layer, onHold });
    this.spotlight = Object.assign(add(layer, "div", "spotlight"), { hidden: true });
    this.pairs = captions.map((caption, position) => {
      const box = frame && caption.box && addBox(layer, "button", caption, frame);
      const tag = box && position < BOX_COLOURS.length && add(layer, "span", "tag", caption.rank);
      if (tag) Object.assign(tag.style, { left: box.style.left, top: box.style.top });
      const pair = { caption, row: addListed(list, caption, setup), box, tag };
      for (const part of [...partsOf(pair), tag].filter(Boolean)) {
        part.dataset.rank = caption.rank;
        setColour(part, position, Boolean(tag));
        part.onmousemove = part.onfocus = () => this.light(pair, part);
        part.onmouseleave = part.onblur = () => this.light(this.held, part);
        part.onclick = () => this.choose(this.held === pair ? null : pair, part);
      }
      for (const part of partsOf(pair)) Object.assign(part, { ariaPressed: "false", tabIndex: position ? -1 : 0 });
      return pair;
    });
    // Numbered boxes lie over the faint ones, and small ones over large ones, so that each can be reached.
    const area = ({ caption }) => caption.box[2] * caption.box[3];
    const boxed = this.pairs.filter((pair) => pair.box).sort((a, b) => Boolean(a.tag) - Boolean(b.tag) || area(b) - area(a));
    boxed.forEach((pair, height) => (pair.box.style.zIndex = height + 1));
    layer.style.setProperty("--top", boxed.length + 1);
    keepTagsApart(layer);
  }

  // The photo shows one run's boxes at a time.
  showBoxes() {
    for (const layer of this.layer.parentElement.querySelectorAll(".layer")) layer.hidden = layer !== this.layer;
  }

  light(pair, source) {
    for (const part of partsOf(this.lit)) part.classList.remove("lit");
    for (const part of partsOf((this.lit = pair))) part.classList.add("lit");
    if (pair && (!source || this.layer.contains(source))) reveal(pair.row, this.list);
    const { spotlight } = this;
    spotlight.hidden = !pair?.box;
    if (spotlight.hidden) return;
    spotlight.style.cssText = pair.box.style.cssText;
    spotlight.style.zIndex = "";
    spotlight.classList.toggle("high", parseFloat(pair.box.style.top) < 8);
    spotlight.classList.toggle("right", parseFloat(pair.box.style.left) > 50);
    spotlight.replaceChildren();
    add(spotlight, "span", "", pair.caption.text).dir = "auto";
  }

  hold(pair, source) {
    for (const part of partsOf(this.held)) part.ariaPressed = "false";
    for (const part of partsOf((this.held = pair))) part.ariaPressed = "true";
    this.light(pair, source);
  }

  choose(pair, source) {
    this.hold(pair, source);
    this.onHold(this);
  }

  // From the caption or box that has the focus, or else from the one that is held or from an end.
  step(focused, step) {
    const parts = this.pairs.map((pair) => (focused.matches(".box") ? pair.box : pair.row)).filter(Boolean);
    const at = parts.indexOf(parts.includes(focused) ? focused : this.held?.row);
    const next = at < 0 ? parts[0] : parts[at + step];
    if (!next) return;
    next.focus({ preventScroll: true });
    reveal(this.pairs.find((pair) => partsOf(pair).includes(next)).row, this.list);
  }
}

const partsOf = (pair) => (pair ? [pair.row, pair.box].filter(Boolean) : []);

function setColour(part, position, isBold) {
  part.style.setProperty("--colour", BOX_COLOURS[position % BOX_COLOURS.length]);
  part.classList.toggle("bold", isBold);
}

function addBox(layer, tag, caption, [width, height]) {
  const box = add(layer, tag, "box");
  const [x, y, w, h] = caption.box;
  const percent = (part, whole) => `${(100 * part) / whole}%`;
  const within = (value, end) => Math.min(Math.max(value, 0), end);
  const [left, top] = [within(x, width), within(y, height)];
  Object.assign(box.style, {
    left: percent(left, width),
    top: percent(top, height),
    width: percent(within(x + w, width) - left, width),
    height: percent(within(y + h, height) - top, height),
  });
  box.ariaLabel = caption.text;
  return box;
}

// Boxes often share a corner. A number then moves along its box's edge to the first free place on the photo.
function keepTagsApart(layer) {
  const spread = () => {
    const [taken, width, height] = [[], layer.clientWidth, layer.clientHeight];
    for (const tag of layer.querySelectorAll(".tag")) {
      const [w, h] = [tag.offsetWidth + 1, tag.offsetHeight + 1];
      const places = [0, 1, -1, 2, -2].flatMap((down) =>
        [0, 1, 2, 3, -1, -2].map((across) => [
          Math.max(0, Math.min(tag.offsetLeft + across * w, width - w)),
          Math.max(0, Math.min(tag.offsetTop + down * h, height - h)),
        ]),
      );
      const isFree = ([x, y]) => taken.every(([left, top, right]) => x >= right || x + w <= left || Math.abs(y - top) >= h);
      const [x, y] = places.find(isFree) ?? places[0];
      taken.push([x, y, x + w]);
      tag.style.translate = `${x - tag.offsetLeft}px ${y - tag.offsetTop}px`;
    }
  };
  new ResizeObserver(spread).observe(layer);
}
