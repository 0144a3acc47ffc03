// A picture that can be zoomed and panned, with maps drawn over it. It turns the mouse, fingers
// and keys into clicks and strokes in the picture's own pixels, and hands them to a tool:
//
//   click(point, isRemoving)
//   stroke(points, isRemoving, isDone)   is called as it grows; a tool without it pans
//   cancel()                             the stroke was the start of a pinch
//   drawsByTouch                         otherwise one finger pans
//   hasRadius                            the brush's circle is shown

const MOST_ZOOM = 48, CLICK_SLACK = 5, BORDER_COLOUR = [255, 230, 0];

class Viewer {
  tool = null;
  brush = 12;  // its radius on the screen
  pictures = [];  // each {image, box}, from the coarsest; a box is left, top, right and bottom
  box = null;  // one to draw, in the picture's pixels
  dots = [];  // each {point, colour}
  onPaint = () => {};
  onMove = () => {};
  width = 1;
  height = 1;

  #zoom = 1;
  #corner = [0, 0];  // the picture's place at the canvas's top left
  #isFitted = true;
  #pointers = new Map();
  #gesture = null;  // {kind: "press" | "stroke" | "pan", points, isRemoving}
  #cursor = null;  // on the screen
  #byKeys = false;
  #samples = new WeakMap();
  #layer = document.createElement("canvas");
  #isPainted = false;
  #frame = 0;

  constructor(canvas) {
    this.canvas = canvas;
    canvas.oncontextmenu = event => event.preventDefault();
    canvas.onpointerdown = event => this.#down(event);
    canvas.onpointermove = event => this.#move(event);
    canvas.onpointerup = event => this.#up(event);
    canvas.onpointercancel = event => this.#pointers.delete(event.pointerId) && this.cancel();
    canvas.onpointerleave = () => this.#byKeys || this.#point(null);
    canvas.onblur = () => this.#byKeys && this.cancel();
    canvas.addEventListener("wheel", event => this.#wheel(event), {passive: false});
    canvas.addEventListener("keydown", event => this.#key(event) && event.preventDefault());
    new ResizeObserver(() => this.#isFitted ? this.fit() : this.#moved()).observe(canvas);
  }

  show(width, height, image) {
    this.cancel();
    Object.assign(this, {width, height, pictures: image ? [{image, box: [0, 0, width, height]}] : []});
    this.fit();
  }

  get isInUse() { return Boolean(this.#gesture); }
  get zoom() { return this.#zoom; }
  get radius() { return this.brush / this.#zoom; }
  get #size() { return [this.canvas.clientWidth || 1, this.canvas.clientHeight || 1]; }
  get #fittingZoom() { return Math.min(this.#size[0] / this.width, this.#size[1] / this.height, MOST_ZOOM); }

  // The whole pixels that are on the screen.
  get visibleBox() {
    const [left, top] = this.#corner.map(Math.floor), [right, bottom] = this.#inPicture(this.#size).map(Math.ceil);
    return [Math.max(left, 0), Math.max(top, 0), Math.min(right, this.width), Math.min(bottom, this.height)];
  }

  placeOf([x, y]) {
    return clamp(Math.floor(y), 0, this.height - 1) * this.width + clamp(Math.floor(x), 0, this.width - 1);
  }

  fit() {
    this.#zoom = this.#fittingZoom;
    this.#moved();
    this.#isFitted = true;
  }

  zoomBy(factor, about = this.#byKeys && this.#cursor || this.#size.map(each => each / 2)) {
    const held = this.#inPicture(about);
    this.#zoom = clamp(this.#zoom * factor, this.#fittingZoom, MOST_ZOOM);
    this.#corner = held.map((each, axis) => each - about[axis] / this.#zoom);
    this.#moved();
  }

  // Drop a stroke that is under way.
  cancel() {
    if (this.#gesture?.kind === "stroke") this.tool?.cancel?.();
    this.#gesture = null;
  }

  // The maps have changed.
  draw() {
    this.#isPainted = false;
    this.#requestFrame();
  }

  #panBy(change) {
    this.#corner = this.#corner.map((each, axis) => each + change[axis] / this.#zoom);
    this.#moved();
  }

  #moved() {
    this.#corner = [this.width, this.height].map((extent, axis) => {
      const spare = extent - this.#size[axis] / this.#zoom;
      return spare < 0 ? spare / 2 : clamp(this.#corner[axis], 0, spare);
    });
    this.#isFitted = this.#zoom <= this.#fittingZoom;
    this.#samples = new WeakMap();
    this.canvas.dataset.view = [...this.#corner, this.#zoom].join(" ");
    this.draw();
    this.onMove();
  }

  #inPicture(onScreen) { return onScreen.map((each, axis) => this.#corner[axis] + each / this.#zoom); }
  #onScreen(point) { return point.map((each, axis) => (each - this.#corner[axis]) * this.#zoom); }

  #where(event) {
    const {left, top} = this.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #point(cursor, byKeys = false) {
    [this.#cursor, this.#byKeys] = [cursor, byKeys];
    this.#requestFrame();
  }

  #down(event) {
    this.canvas.focus({preventScroll: true});
    this.canvas.setPointerCapture(event.pointerId);
    this.cancel();
    const at = this.#where(event), isTouch = event.pointerType === "touch";
    this.#pointers.set(event.pointerId, at);
    const pans = this.#pointers.size > 1 || event.button === 1 || event.shiftKey;
    const draws = this.tool?.stroke && (!isTouch || this.tool.drawsByTouch);
    const isRemoving = event.altKey || event.button === 2;
    this.#gesture = {kind: pans ? "pan" : "press", draws, start: at, points: [this.#inPicture(at)], isRemoving};
  }

  #move(event) {
    const at = this.#where(event), before = this.#pointers.get(event.pointerId), gesture = this.#gesture;
    this.#point(event.pointerType === "touch" ? null : at);
    if (!before || !gesture) return;
    const slack = CLICK_SLACK * (event.pointerType === "touch" ? 2 : 1);
    if (gesture.kind === "press") {
      if (!this.tool?.hasRadius && Math.hypot(at[0] - gesture.start[0], at[1] - gesture.start[1]) < slack) return;
      gesture.kind = gesture.draws ? "stroke" : "pan";
    }
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    this.#pointers.set(event.pointerId, at);
    if (gesture.kind === "stroke") return this.#lengthen(at);
    if (other) {
      const gap = from => Math.hypot(from[0] - other[0], from[1] - other[1]) || 1;
      this.zoomBy(gap(at) / gap(before), before.map((each, axis) => (each + other[axis]) / 2));
    }
    this.#panBy(before.map((each, axis) => (each - at[axis]) / (other ? 2 : 1)));
  }

  #up(event) {
    if (this.#pointers.delete(event.pointerId) && !this.#pointers.size) this.#finish();
  }

  #lengthen(at) {
    this.#gesture.points.push(this.#inPicture(at));
    this.tool.stroke(this.#gesture.points, this.#gesture.isRemoving, false);
  }

  #finish() {
    const {kind, points, isRemoving} = this.#gesture ?? {};
    this.#gesture = null;
    if (kind === "stroke") this.tool.stroke(points, isRemoving, true);
    if (kind === "press") this.#click(points[0], isRemoving);
  }

  #click([x, y], isRemoving) {
    if (x >= 0 && y >= 0 && x < this.width && y < this.height) this.tool?.click([x, y], isRemoving);
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * [1, 30, 600][event.deltaMode];
    // A pinch on a touchpad comes as small steps, with Ctrl.
    this.zoomBy(Math.exp(-clamp(pixels * (event.ctrlKey ? 5 : 1), -300, 300) / 400), this.#where(event));
  }

  // Whether the key was the viewer's.
  #key(event) {
    const way = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]}[event.key];
    if (way && (event.ctrlKey || event.metaKey)) {
      this.#panBy(way.map(each => 100 * each));
      return true;
    }
    if (event.ctrlKey || event.metaKey) return false;
    const cursor = this.#cursor ?? this.#size.map(each => each / 2);
    if (way) {
      const wanted = cursor.map((each, axis) => each + way[axis] * (event.shiftKey ? 40 : 4));
      const held = wanted.map((each, axis) => clamp(each, 0, this.#size[axis] - 1));
      this.#point(held, true);
      if (wanted.some((each, axis) => each !== held[axis])) this.#panBy(wanted.map((each, axis) => each - held[axis]));
      if (this.#gesture?.kind === "stroke") this.#lengthen(held);
    } else if ([" ", "Enter", "d"].includes(event.key) && this.#gesture?.kind === "stroke") {
      this.#finish();
    } else if ([" ", "Enter"].includes(event.key)) {
      this.#point(cursor, true);
      this.#click(this.#inPicture(cursor), event.altKey);
    } else if (event.key === "d" && this.tool?.stroke) {
      this.#point(cursor, true);
      this.#gesture = {kind: "stroke", points: [this.#inPicture(cursor)], isRemoving: false};
      this.#lengthen(cursor);
    } else {
      return false;
    }
    return true;
  }

  // The picture's place under the cursor, or else in the middle of the screen.
  get cursorPoint() { return this.#inPicture(this.#cursor ?? this.#size.map(each => each / 2)); }

  #requestFrame() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#render();
    });
  }

  #render() {
    const [width, height] = this.#size, ratio = Math.min(devicePixelRatio, 2), pen = this.canvas.getContext("2d");
    Object.assign(this.canvas, {width: Math.round(width * ratio), height: Math.round(height * ratio)});
    pen.scale(ratio, ratio);
    for (const {image, box: [left, top, right, bottom]} of this.pictures) {
      const [x, y] = this.#onScreen([left, top]), across = (right - left) * this.#zoom;
      const isWhole = image.width === right - left;
      Object.assign(pen, {imageSmoothingEnabled: !isWhole || this.#zoom < 3, imageSmoothingQuality: "high"});
      pen.drawImage(image, x, y, across, (bottom - top) * this.#zoom);
    }
    if (!this.#isPainted) {
      const overlay = new Overlay(width, height, map => this.#sampled(map));
      if (this.pictures.length) this.onPaint(overlay);
      Object.assign(this.#layer, {width, height}).getContext("2d").putImageData(overlay.image, 0, 0);
      this.#isPainted = true;
    }
    pen.imageSmoothingEnabled = false;
    pen.drawImage(this.#layer, 0, 0);
    this.#drawPointers(pen);
  }

  #drawPointers(pen) {
    pen.beginPath();
    if (this.box) {
      const [left, top] = this.#onScreen(this.box.slice(0, 2)), [right, bottom] = this.#onScreen(this.box.slice(2));
      pen.rect(left, top, right - left, bottom - top);
    }
    const [x, y] = this.#cursor ?? [];
    if (this.#cursor && this.tool?.hasRadius) {
      pen.moveTo(x + this.brush, y);
      pen.arc(x, y, this.brush, 0, 2 * Math.PI);
    } else if (this.#cursor && this.#byKeys) {
      pen.rect(x - 6, y - 6, 12, 12);
    }
    for (const [strokeStyle, lineWidth] of [["black", 3.5], ["white", 1.5]]) {
      Object.assign(pen, {strokeStyle, lineWidth}).stroke();
    }
    for (const {point, colour} of this.dots) {
      pen.beginPath();
      pen.arc(...this.#onScreen(point), 5, 0, 2 * Math.PI);
      Object.assign(pen, {fillStyle: colour}).fill();
      pen.stroke();
    }
  }

  // A map's value under each pixel of the screen; -1 beyond the picture.
  #sampled(map) {
    if (this.#samples.has(map)) return this.#samples.get(map);
    const [width, height] = this.#size, values = new Int32Array(width * height).fill(-1);
    const onScreen = column => clamp(Math.ceil((column - this.#corner[0]) * this.#zoom - .5), 0, width);
    const [left, , right] = this.visibleBox;
    for (let y = 0; y < height; y++) {
      const row = Math.floor(this.#corner[1] + (y + .5) / this.#zoom), first = row * this.width;
      if (row < 0 || row >= this.height) continue;
      for (let run = runAt(map, first + left), column = left; column < right; run++) {
        const end = Math.min(map.ends[run] - first, right);
        values.fill(map.values[run], y * width + onScreen(column), y * width + onScreen(end));
        column = end;
      }
    }
    this.#samples.set(map, values);
    return values;
  }
}

// What is drawn over the picture. `colours` gives each of a map's values its [r, g, b], or nothing.
class Overlay {
  constructor(width, height, sample) {
    Object.assign(this, {width, sample, image: new ImageData(width, height)});
    this.pixels = new Uint32Array(this.image.data.buffer);
  }

  fill(map, colours, opacity, {isStriped = false} = {}) {
    const values = this.sample(map), {pixels, width} = this;
    for (let at = 0, value = -1, paint = 0; at < values.length; at++) {
      if (values[at] !== value) {
        value = values[at];
        paint = value > 0 ? packed(colours(value), opacity) : 0;
      }
      if (paint && !(isStriped && (at % width + Math.floor(at / width)) % 10 > 2)) pixels[at] = paint;
    }
  }

  // On the inner side of each area, or only on one side of each border if it `isThin`.
  outline(map, colours, {isThin = false, isDashed = false} = {}) {
    const values = this.sample(map), {pixels, width} = this;
    const mark = at => {
      const isGap = isDashed && (at % width + Math.floor(at / width)) & 4;
      if (values[at] > 0 && !isGap) pixels[at] = packed(colours(values[at]), 1) || pixels[at];
    };
    const compare = (at, next) => {
      if (values[at] === values[next] || values[at] < 0 || values[next] < 0) return;
      mark(at);
      if (!isThin || !values[at]) mark(next);
    };
    for (let row = 0; row < values.length; row += width) {
      for (let at = row; at < row + width - 1; at++) compare(at, at + 1);
      for (let at = row; at < row + width && at + width < values.length; at++) compare(at, at + width);
    }
  }
}

const packed = (colour, opacity) => colour ? 255 * opacity << 24 | colour[2] << 16 | colour[1] << 8 | colour[0] : 0;

const element = id => document.getElementById(id);

// Buttons with `data-key` are pressed by that key, anywhere but in a field.
function pressByKeys(others = () => false) {
  document.addEventListener("keydown", event => {
    if (event.defaultPrevented || event.target.matches("input:not([type=range], [type=checkbox]), select, dialog *")) return;
    const isCommand = event.ctrlKey || event.metaKey;
    const key = isCommand ? `Ctrl+${event.shiftKey ? "Shift+" : ""}${event.key.toLowerCase()}` : event.key;
    const button = [...document.querySelectorAll("[data-key]")].find(each => each.dataset.key.split(" ").includes(key));
    if (button) button.click();
    if (button || others(key)) event.preventDefault();
  });
}

// The controls that both pages have.
function connectControls(viewer, tools) {
  const buttons = [...document.querySelectorAll("[data-tool]")];
  const choose = name => {
    viewer.cancel();
    viewer.tool = tools[name];
    for (const each of buttons) each.setAttribute("aria-pressed", each.dataset.tool === name);
    viewer.draw();
  };
  for (const each of buttons) each.onclick = () => choose(each.dataset.tool);
  element("closer").onclick = () => viewer.zoomBy(2);
  element("further").onclick = () => viewer.zoomBy(.5);
  element("fit").onclick = () => viewer.fit();
  element("brush").oninput = () => {
    viewer.brush = +element("brush").value;
    viewer.draw();
  };
  element("borders").onchange = () => viewer.draw();
  // After a click on a button, the keys should work on the picture again.
  document.addEventListener("click", event => {
    if (event.detail && event.target.closest("button[data-key]")) viewer.canvas.focus({preventScroll: true});
  });
  choose(buttons[0].dataset.tool);
}

// Whether the key was one of a slider's two.
function stepSlider(key) {
  const [id, step] = {"[": ["scale", -.02], "]": ["scale", .02], ",": ["brush", -2], ".": ["brush", 2]}[key] ?? [];
  if (!id) return false;
  element(id).value = +element(id).value + step;
  element(id).dispatchEvent(new Event("input"));
  return true;
}

function download(blob, name) {
  const link = Object.assign(document.createElement("a"), {href: URL.createObjectURL(blob), download: name});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
