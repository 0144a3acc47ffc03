// The page of --save html: cut the tree, pick its regions, and save them.

const PICKED_COLOUR = [255, 0, 200], BAND = 256;  // rows of a saved picture that are made at a time
const [slider, counter, photo] = ["scale", "count", "photo"].map(element);
const baseCommand = element("command").textContent, name = document.querySelector("h1").textContent;
const piped = (stream, through) => new Response(stream.pipeThrough(through)).arrayBuffer();

function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  return piped(new Blob([bytes]).stream(), new DecompressionStream("deflate"));
}

const numbers = new Int32Array(await unpacked(packedNumbers));
const levels = new Float32Array(numbers.buffer, 0, mergeCount);
const merges = numbers.subarray(mergeCount, 3 * mergeCount);
const pieceOf = numbers.subarray(3 * mergeCount, 3 * mergeCount + partCount + 1);
const runs = numbers.subarray(3 * mergeCount + partCount + 1);
const parts = {values: runs.subarray(0, runs.length / 2), ends: runs.slice(runs.length / 2)};
parts.ends.forEach((length, run) => parts.ends[run] += parts.ends[run - 1] ?? 0);

await photo.decode();
// The record is the last line of the file, so it is read only now.
const record = document.lastChild.data.trim();
const storageKey = `picks ${record.match(/(input|frame)=\w+/g)} ${width}x${height}`;
const viewer = new Viewer(element("view"));
let regions, regionCount, choice, picks = keptPicks(), savedPicks = null, draft = null;
const earlier = [], later = [];

function keptPicks() {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey)) ?? blankMap(width * height);
  } catch {  // the browser allows no storage
    return blankMap(width * height);
  }
}

function keepPicks() {
  try {
    sessionStorage.removeItem(storageKey);
    sessionStorage.setItem(storageKey, JSON.stringify(picks));
  } catch {}  // there is still the warning on leaving
}

function cut(wanted) {
  const byScale = wanted.regions === undefined;
  const steps = byScale ? mergesUpTo(levels, wanted.scale) : clamp(pieceCount - wanted.regions, 0, mergeCount);
  const find = afterMerges(pieceCount, merges, steps), labels = new Int32Array(partCount + 1);
  regionCount = 0;
  // Numbered from 1 in raster order, as the command numbers them.
  const regionOf = pieceOf.map((piece, part) =>
    part && (labels[wanted.regions >= partCount ? part : find(piece)] ||= ++regionCount));
  regions = mapped(parts, part => regionOf[part]);
  choice = byScale ? {regions: "none", scale: wanted.scale} : {regions: regionCount, scale: "none"};
  slider.value = byScale ? wanted.scale : levels[steps - 1] ?? 0;
  counter.value = regionCount;
  const scale = byScale && (+wanted.scale.toFixed(3) === wanted.scale ? wanted.scale.toFixed(3) : wanted.scale);
  element("status").value = `${regionCount} region${regionCount === 1 ? "" : "s"}${byScale ? ` at scale ${scale}` : ""}`;
  element("command").textContent = baseCommand + (byScale ? ` --scale ${wanted.scale}` : ` --regions ${regionCount}`);
  viewer.draw();
}

function setPicks(map) {
  [picks, draft] = [map, null];
  const area = areaOf(picks);
  element("picked").textContent = `${area} pixels picked`;
  for (const id of ["clear", "save", "cutout"]) element(id).disabled = !area;
  element("undo").disabled = !earlier.length;
  element("redo").disabled = !later.length;
  keepPicks();
  viewer.draw();
}

function change(map) {
  earlier.push(picks);
  later.length = 0;
  setPicks(map);
}

// A tool that adds the pixels that `covered` gives for a stroke, or takes them away.
function toolOf(covered, removes, options) {
  return {
    click(point, isRemoving) { this.stroke([point], isRemoving, true); },
    stroke(points, isRemoving, isDone) {
      const adds = !isRemoving && !removes(points[0]);
      const visible = combined(covered(points), regions, (isOn, region) => isOn && region > 0);
      draft = combined(picks, visible, (was, isOn) => isOn ? adds : was);
      if (isDone) change(draft);
      viewer.draw();
    },
    cancel: () => setPicks(picks),
    ...options,
  };
}

function regionsAlong(points) {
  const touched = valuesAlong(regions, points, width, height);
  return mapped(regions, region => touched.has(region));
}

const brushed = points => strokeMap(points, viewer.radius, width, height);
const tools = {
  region: toolOf(regionsAlong, point => valueAt(picks, viewer.placeOf(point))),
  brush: toolOf(brushed, () => false, {hasRadius: true, drawsByTouch: true}),
  eraser: toolOf(brushed, () => true, {hasRadius: true, drawsByTouch: true}),
};

viewer.onPaint = overlay => {
  overlay.fill(draft ?? picks, () => PICKED_COLOUR, .45);
  if (element("borders").checked) overlay.outline(regions, () => BORDER_COLOUR, {isThin: true});
};
connectControls(viewer, tools);
pressByKeys(key => {
  const removes = ["Delete", "Backspace"].includes(key) && document.activeElement === viewer.canvas;
  if (removes) viewer.tool.click(viewer.cursorPoint, true);
  return removes || stepSlider(key);
});
slider.oninput = () => cut({scale: +slider.value});
counter.onchange = () => cut({regions: Math.round(+counter.value) || 1});
element("clear").onclick = () => change(blankMap(width * height));
for (const [id, from, to] of [["undo", earlier, later], ["redo", later, earlier]]) {
  element(id).onclick = () => {
    to.push(picks);
    setPicks(from.pop());
  };
}
addEventListener("beforeunload", event => picks !== savedPicks && !isBlank(picks) && event.preventDefault());

const word = value => [24, 16, 8, 0].map(shift => value >>> shift & 255);
const ascii = text => new TextEncoder().encode(text);
const CRC_TABLE = Int32Array.from({length: 256}, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc >>> 1 ^ (crc & 1) * 0xedb88320;
  return crc;
});

function chunk(type, content) {
  let crc = ~0;
  for (const bytes of [ascii(type), content]) for (const byte of bytes) crc = crc >>> 8 ^ CRC_TABLE[(crc ^ byte) & 255];
  return [word(content.length), ascii(type), content, word(~crc)].map(each => Uint8Array.from(each));
}

// A canvas can save neither grey nor 16 bits. `fill` is given some rows of `size` bytes to a pixel, and their first.
async function pngParts(depth, colourType, size, fill) {
  let top = 0;
  const rows = new ReadableStream({pull(stream) {
    const count = Math.min(BAND, height - top), pitch = width * size;
    const pixels = new Uint8Array(count * pitch), lines = new Uint8Array(count * (pitch + 1));
    fill(pixels, top);
    for (let y = 0; y < count; y++) lines.set(pixels.subarray(y * pitch, (y + 1) * pitch), y * (pitch + 1) + 1);
    stream.enqueue(lines);
    if ((top += count) === height) stream.close();
  }});
  const header = [...word(width), ...word(height), depth, colourType, 0, 0, 0];
  const content = new Uint8Array(await piped(rows, new CompressionStream("deflate")));
  return [[Uint8Array.of(137, 80, 78, 71, 13, 10, 26, 10), ...chunk("IHDR", header)], [...chunk("IDAT", content), ...chunk("IEND", [])]];
}

// Visit each pixel of a map in the rows that `pixels` holds.
function eachPixel(map, pixels, top, size, visit) {
  const first = top * width, count = pixels.length / size;
  for (let run = runAt(map, first), at = 0; at < count; run++) {
    for (const end = Math.min(map.ends[run] - first, count); at < end; at++) visit(map.values[run], at);
  }
}

const savePng = (pieces, ending) => download(new Blob(pieces.flat(), {type: "image/png"}), `${name}.${ending}.png`);

element("save").onclick = async () => {
  const map = savedPicks = picks;
  const fill = (pixels, top) => eachPixel(map, pixels, top, 1, (isPicked, at) => pixels[at] = 255 * isPicked);
  savePng(await pngParts(8, 0, 1, fill), "mask");
};

element("cutout").onclick = async () => {
  const map = savedPicks = picks, alpha = packedAlpha && new Uint8Array(await unpacked(packedAlpha));
  const pen = Object.assign(document.createElement("canvas"), {width, height: BAND}).getContext("2d", {willReadFrequently: true});
  savePng(await pngParts(8, 6, 4, (pixels, top) => {
    pen.drawImage(photo, 0, -top);
    pixels.set(pen.getImageData(0, 0, width, pixels.length / 4 / width).data);
    eachPixel(map, pixels, top, 4, (isPicked, at) => {
      if (!isPicked) pixels.fill(0, 4 * at, 4 * at + 4);
      else if (alpha) pixels[4 * at + 3] = alpha[top * width + at];
    });
  }), "cutout");
};

// Past 65,535 regions, a label is the colour 65536 R + 256 G + B.
element("labels").onclick = async () => {
  const size = regionCount > 65535 ? 3 : 2, map = regions, fields = {...choice, count: regionCount, kind: "labels"};
  const [head, rest] = await pngParts(...size > 2 ? [8, 2] : [16, 0], size, (pixels, top) =>
    eachPixel(map, pixels, top, size, (label, at) => {
      for (let byte = 0; byte < size; byte++) pixels[size * at + byte] = label >> 8 * (size - 1 - byte);
    }));
  savePng([head, await sealedRecord(head, fields, rest), rest], "labels");
};

// With it, the command knows the file for its own, and may replace it. docs/files.md has the format.
async function sealedRecord(head, fields, rest) {
  const line = record.replace(/(\w+)=\S*/g, (whole, key) => key in fields ? `${key}=${fields[key]}` : whole);
  const start = `fcr\0${line.slice(0, line.lastIndexOf("=") + 1)}`, end = "0".repeat(16) + " ;";
  const [length, type] = chunk("tEXt", ascii(start + end));
  const covered = await new Blob([...head, length, type, ascii(start), ...rest]).arrayBuffer();
  const digest = await crypto.subtle?.digest("SHA-256", covered);  // there is none on a page from plain HTTP
  if (!digest) return [];
  const sum = [...new Uint8Array(digest, 0, 8)].map(byte => byte.toString(16).padStart(2, "0")).join("");
  return chunk("tEXt", ascii(`${start}${sum} ;`));
}

viewer.show(width, height, photo);
cut(opening);
setPicks(picks);
