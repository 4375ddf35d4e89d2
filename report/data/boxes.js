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

  constructor(list, layer, captions, frame) {
    this.list = list;
    this.spotlight = Object.assign(add(layer, "div", "spotlight"), { hidden: true });
    this.pairs = captions.map((caption, position) => {
      const pair = { caption, row: addListed(list, caption), box: frame && caption.box && addBox(layer, caption, frame) };
      for (const part of partsOf(pair)) {
        part.dataset.rank = caption.rank;
        part.style.setProperty("--colour", BOX_COLOURS[position % BOX_COLOURS.length]);
        part.classList.toggle("bold", position < BOX_COLOURS.length && Boolean(pair.box));
        part.ariaPressed = "false";
        part.tabIndex = position ? -1 : 0;
        part.onmousemove = part.onfocus = () => this.light(pair, part);
        part.onmouseleave = part.onblur = () => this.light(this.held, part);
        part.onclick = () => this.hold(this.held === pair ? null : pair, part);
        part.onkeydown = (event) => this.press(event);
      }
      return pair;
    });
    // Small boxes lie on top, so that they can be reached inside large ones.
    const area = ({ caption }) => caption.box[2] * caption.box[3];
    const boxed = this.pairs.filter((pair) => pair.box).sort((a, b) => area(b) - area(a));
    boxed.forEach((pair, height) => (pair.box.style.zIndex = height + 1));
  }

  light(pair, source) {
    for (const part of partsOf(this.lit)) part.classList.remove("lit");
    for (const part of partsOf((this.lit = pair))) part.classList.add("lit");
    if (pair && source === pair.box) reveal(pair.row, this.list);
    const { spotlight } = this;
    spotlight.hidden = !pair?.box;
    if (spotlight.hidden) return;
    spotlight.style.cssText = pair.box.style.cssText;
    spotlight.style.zIndex = this.pairs.length + 1;
    spotlight.classList.toggle("high", parseFloat(pair.box.style.top) < 8);
    spotlight.classList.toggle("right", parseFloat(pair.box.style.left) > 50);
    spotlight.replaceChildren();
    add(spotlight, "span", "", pair.caption.text);
  }

  hold(pair, source) {
    for (const part of partsOf(this.held)) part.ariaPressed = "false";
    for (const part of partsOf((this.held = pair))) part.ariaPressed = "true";
    this.light(pair, source);
  }

  press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === "Escape") this.hold(null);
    if (!step) return;
    event.preventDefault();
    const parts = this.pairs.map((pair) => (event.target.matches(".box") ? pair.box : pair.row)).filter(Boolean);
    parts[parts.indexOf(event.target) + step]?.focus();
  }
}

const partsOf = (pair) => (pair ? [pair.row, pair.box].filter(Boolean) : []);

function addBox(layer, caption, [width, height]) {
  const box = add(layer, "button", "box");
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
  add(box, "span", "", caption.rank);
  return box;
}
