// Label maps as runs of pixels along the rows, so that their cost follows their borders and not
// their area. A map is {ends, values}, where a run may wrap from one row to the next. None is
// ever changed, which is what makes undoing cheap.

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const blankMap = size => ({ends: [size], values: [0]});
const isBlank = map => map.values.every(value => !value);

function runAt(map, place) {
  let low = 0, high = map.ends.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (map.ends[middle] > place) high = middle;
    else low = middle + 1;
  }
  return low;
}

const valueAt = (map, place) => map.values[runAt(map, place)];

function eachRun(map, visit) {
  for (let run = 0, start = 0; run < map.ends.length; start = map.ends[run++]) {
    visit(map.values[run], start, map.ends[run]);
  }
}

// Visit each stretch in which neither map changes.
function eachPair(first, second, visit) {
  for (let i = 0, j = 0, start = 0; i < first.ends.length;) {
    const end = Math.min(first.ends[i], second.ends[j]);
    visit(first.values[i], second.values[j], start, end);
    if (first.ends[i] === end) i++;
    if (second.ends[j] === end) j++;
    start = end;
  }
}

function extend(map, value, end) {
  if (map.values.at(-1) === value) {
    map.ends[map.ends.length - 1] = end;
  } else if (end > (map.ends.at(-1) ?? 0)) {
    map.ends.push(end);
    map.values.push(value);
  }
}

// The map of what `choose` makes of each pixel's two values.
function combined(first, second, choose) {
  const map = {ends: [], values: []};
  eachPair(first, second, (a, b, start, end) => extend(map, +choose(a, b), end));
  return map;
}

const mapped = (map, choose) => combined(map, blankMap(map.ends.at(-1)), choose);

function areaOf(map) {
  let area = 0;
  eachRun(map, (value, start, end) => area += value ? end - start : 0);
  return area;
}

const strokes = new WeakMap();

// The pixels whose centres a round brush covers, on its way through these points.
// A stroke grows in one array, so only its new points are drawn.
function strokeMap(points, radius, width, height) {
  const known = strokes.get(points), isKnown = known?.radius === radius;
  const added = sweptMap(points.slice(isKnown ? known.count - 1 : 0), radius, width, height);
  const map = isKnown ? combined(known.map, added, (was, isOn) => was || isOn) : added;
  strokes.set(points, {map, radius, count: points.length});
  return map;
}

function sweptMap(points, radius, width, height) {
  const spans = [];
  points.forEach(([x, y], i) => {
    const [fromX, fromY] = points[Math.max(i - 1, 0)], rows = new Map();
    const steps = Math.ceil(Math.hypot(x - fromX, y - fromY) / Math.max(radius / 8, .25));
    const cover = (row, left, right) => {
      const [least, most] = rows.get(row) ?? [left, right];
      if (left < right) rows.set(row, [Math.min(least, left), Math.max(most, right)]);
    };
    for (let step = 0; step <= steps; step++) {
      const share = steps && step / steps, atX = fromX + (x - fromX) * share, atY = fromY + (y - fromY) * share;
      cover(Math.floor(atY), Math.floor(atX), Math.floor(atX) + 1);  // however small the brush is
      for (let row = Math.ceil(atY - radius - .5); row + .5 <= atY + radius; row++) {
        const half = Math.sqrt(Math.max(radius ** 2 - (row + .5 - atY) ** 2, 0));
        cover(row, Math.ceil(atX - half - .5), Math.floor(atX + half + .5));
      }
    }
    for (const [row, ends] of rows) {
      if (row >= 0 && row < height) spans.push(ends.map(end => row * width + clamp(end, 0, width)));
    }
  });
  const map = {ends: [], values: []};
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    if (start > (map.ends.at(-1) ?? 0)) extend(map, 0, start);
    if (end > (map.ends.at(-1) ?? 0)) extend(map, 1, end);
  }
  extend(map, 0, width * height);
  return map;
}

// The values that a map has along a way through these points.
function valuesAlong(map, points, width, height) {
  const found = new Set();
  eachRun(strokeMap(points, 0, width, height), (isOn, start, end) => {
    for (let run = runAt(map, start); isOn && (map.ends[run - 1] ?? 0) < end; run++) found.add(map.values[run]);
  });
  return found;
}

// A function from each of a tree's pieces to one that stands for its region, after so many merges.
function afterMerges(pieceCount, merges, steps) {
  const parents = Int32Array.from({length: pieceCount + 1}, (_, piece) => piece);
  const find = piece => {
    while (parents[piece] !== piece) piece = parents[piece] = parents[parents[piece]];
    return piece;
  };
  for (let i = 0; i < steps; i++) parents[find(merges[2 * i])] = find(merges[2 * i + 1]);
  return find;
}

const mergesUpTo = (levels, scale) => levels.filter(level => Math.fround(level) <= Math.fround(scale)).length;
