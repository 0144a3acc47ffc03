// The page of fcr label: going through the images, the classes, and what the server is doing.

const POLL = 700, DETAIL_DELAY = 120, OVERVIEW_SIDE = 2048;  // ms, ms, pixels
const SELECTED_COLOUR = [0, 210, 255], WHITE = [255, 255, 255];
const viewer = new Viewer(element("view"));
let index = Math.max(+location.hash.slice(1) || 1, 1) - 1, folder = null, classes = [], saver = null, tree = null;
let round = 0, opening = 0, notice = "", shownAlert = "", isOffline = false, isOutdated = false;
let selecting = null, isUnseen = false;  // the latest request for a mask, and whether it has no answer yet
let isDistrusted = false;  // the suggestions were learned from marks that have been taken back
let isChangingClass = false, classEdits = 0, classOf = () => undefined;

const page = {
  viewer,
  editor: null,
  regions: null,
  chosen: null,  // the name of a class
  canEdit: () => page.editor && !saver.failure && !isOutdated && !isChangingClass,
  showsSuggestions: () => element("suggesting").checked && page.editor.offered,
  waiting: null,
  inTurn,
  select,
};
const tools = makeTools(page);

function tell(failure) {
  notice = failure.status === 0 ? "" : failure.message;
  refresh();
}

// First an answer at once, and then the best one, unless the user has gone on.
function select(prompts) {
  const {editor} = page, path = `images/${index}/selection`;
  const isWanted = () => page.editor === editor && editor.state.selection?.prompts === prompts;
  const request = async isHasty => {
    const answer = await askJson(path, {method: "POST", body: {...prompts, isHasty}});
    editor.answer(prompts, answer.map);
    if (isWanted()) isUnseen = false;
    return answer.isFinal;
  };
  isUnseen = true;
  const clicked = editor.state;
  const own = selecting = (async () => {
    try {
      if (!await request(true) && isWanted()) await request(false);
    } catch (failure) {
      if (page.editor === editor && editor.state === clicked) editor.undo();
      tell(failure);
    }
    if (selecting === own) [selecting, isUnseen] = [null, false];
    refresh();
  })();
  refresh();
}

// What the user does next waits for an earlier step that still lacks its selection.
function inTurn(act) {
  if (!page.waiting) return act();
  const own = page.waiting = page.waiting.then(act).finally(() => page.waiting === own && (page.waiting = null));
}

// The selection as it is on the screen gets the class. One that has not come yet is waited for.
function giveClass(name) {
  const {editor} = page, give = () => page.editor === editor && page.canEdit() && editor.giveClass(name);
  const givingLater = () => {
    page.chosen = name;
    refresh();
    return isUnseen ? selecting.then(give) : give();
  };
  if (isUnseen) page.waiting ??= Promise.resolve();
  inTurn(givingLater);
}

async function pixels(box, side) {
  const response = await ask(`images/${index}/pixels`, {box, side: Math.ceil(side)});
  return {image: await createImageBitmap(await response.blob()), box};
}

// Whether the image can be closed with nothing lost.
async function mayLeave() {
  await page.waiting;
  if (saver && !await saver.settled()) return false;
  if (page.editor?.state.selection) tell(new Failure("The selection has no class yet. Give it one, or deselect it."));
  return !page.editor?.state.selection;
}

async function goTo(wanted) {
  if (await mayLeave()) openImage(clamp(wanted, 0, folder.count - 1));
}

async function openImage(wanted) {
  const own = ++opening;
  saver?.abandon();
  [index, saver, tree, round, notice, isOutdated] = [wanted, null, null, 0, "", false];
  page.editor = page.regions = null;
  history.replaceState(null, "", `#${index + 1}`);
  viewer.show(1, 1);
  element("curtain").textContent = folder.count ? "Opening…" : `There are no images in ${folder.folder}.`;
  refresh();
  poll();
  if (!folder.count) return;
  try {
    const {width, height, map, names, revision, ...found} = await askJson(`images/${index}`);
    const {image} = await pixels([0, 0, width, height], OVERVIEW_SIDE);
    if (own !== opening) return;
    setClasses(found.classes);
    saver = new Saver(index, revision, refresh);
    page.editor = new Editor(width, height, {map, names}, classOf, edited);
    viewer.show(width, height, image);
    refresh();
    const grown = await askJson(`images/${index}/tree`);
    if (own === opening) cutTree(tree = grown);
  } catch (failure) {
    if (own !== opening) return;
    if (page.editor) tell(failure);
    else element("curtain").textContent = `This image cannot be marked. ${failure.message}`;
  }
}

function edited(isEdit) {
  if (isEdit) {
    notice = "";
    saver.save(page.editor.state.marking);
  }
  refresh();
}

function cutTree() {
  if (!tree) return;
  const find = afterMerges(tree.count, tree.merges, mergesUpTo(tree.levels, +element("scale").value));
  page.regions = mapped(tree.pieces, find);
  refresh();
}

// A large photo is sent small, and then in detail for the part that is on the screen.
let detailTimer;
viewer.onMove = () => {
  clearTimeout(detailTimer);
  detailTimer = setTimeout(async () => {
    const [overview] = viewer.pictures, box = viewer.visibleBox, view = viewer.canvas.dataset.view;
    const density = Math.min(viewer.zoom * devicePixelRatio, 1);
    if (!overview || density <= overview.image.width / viewer.width) return;
    const detail = await pixels(box, density * Math.max(box[2] - box[0], box[3] - box[1])).catch(() => null);
    if (detail && viewer.pictures[0] === overview && viewer.canvas.dataset.view === view) {
      viewer.pictures = [overview, detail];
      viewer.draw();
    }
  }, DETAIL_DELAY);
};

viewer.onPaint = overlay => {
  const {editor} = page, {marking, active, selection} = editor.shown, hasBorders = element("borders").checked;
  const coloursOf = ({names}) => number => classOf(names[number - 1])?.colour;
  // Pale, so that a red mark shows on a red thing.
  const rimsOf = marks => number => coloursOf(marks)(number)?.map(channel => 170 + channel / 3);
  if (page.showsSuggestions()) {
    overlay.fill(editor.offered.map, coloursOf(editor.offered), .6, {isStriped: true});
    if (hasBorders) overlay.outline(editor.offered.map, rimsOf(editor.offered), {isDashed: true});
  }
  overlay.fill(marking.map, coloursOf(marking), .45);
  if (hasBorders) overlay.outline(marking.map, rimsOf(marking));
  if (selection) overlay.fill(editor.highlighted(editor.shown), () => SELECTED_COLOUR, .4);
  if (hasBorders && page.regions && viewer.tool === tools.region) {
    overlay.outline(page.regions, () => BORDER_COLOUR, {isThin: true});
  }
  if (active || (selection && hasBorders)) overlay.outline(editor.highlighted(editor.shown), () => WHITE);
};

function setClasses(list) {
  if (JSON.stringify(list) === JSON.stringify(classes)) return;
  classes = list;
  classOf = name => list.find(each => each.name === name);
  if (page.editor) page.editor.classOf = classOf;
  if (!classOf(page.chosen)) page.chosen = list[0]?.name;
  element("classes").replaceChildren(...list.map(classRow));
}

function node(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function classRow({name, colour, isObject}, at) {
  const swatch = node("i"), key = at < 10 ? `${(at + 1) % 10}` : "";
  swatch.style.background = `rgb(${colour})`;
  const choose = node("button", {className: "class", title: name}, swatch, node("span", {}, name), node("kbd", {}, key));
  choose.dataset.key = key;
  choose.onclick = () => {
    giveClass(name);
  };
  const change = node("button", {ariaLabel: `Change ${name}`}, "…");
  change.onclick = () => changeClass(name, isObject);
  return node("li", {}, choose, change);
}

function changeClass(name, isObject) {
  const dialog = element("classDialog");
  [element("className").value, element("classIsObject").checked, dialog.returnValue] = [name, isObject, ""];
  dialog.onclose = async () => {
    if (!dialog.returnValue || !await mayLeave()) return;
    const newName = dialog.returnValue === "remove" ? null : element("className").value;
    const body = {name, newName, isObject: element("classIsObject").checked};
    isChangingClass = true;
    refresh();
    await askJson("classes", {method: "PUT", body}).then(setClasses).then(() => void openImage(index), tell);
    [isChangingClass, classEdits] = [false, classEdits + 1];
    refresh();
  };
  dialog.showModal();
}

element("newClass").onsubmit = async event => {
  event.preventDefault();
  const body = {name: element("newName").value, isObject: element("newIsObject").checked};
  element("newName").value = notice = "";
  await askJson("classes", {method: "POST", body}).then(setClasses, tell);
  classEdits++;
  refresh();
};

element("export").onclick = async () => {
  const button = element("export"), kind = element("format").value;
  if (saver && !await saver.settled()) return;
  Object.assign(button, {disabled: true, textContent: kind === "fcr" ? "Learning…" : "Exporting…"});
  try {
    const response = await ask(`exports/${kind}`);
    download(await response.blob(), response.headers.get("Content-Disposition").split("filename=")[1]);
  } catch (failure) {
    tell(failure);
  }
  Object.assign(button, {disabled: false, textContent: "Export"});
};

async function poll() {
  const [own, edits, asked, before] = [opening, classEdits, index, saver?.isSaved && saver.revision];
  try {
    const found = await askJson("status", {image: asked});
    isOffline = false;
    if (own !== opening) return;
    if (found.notice && found.notice !== folder?.notice) notice = found.notice;
    folder = found;
    if (isChangingClass || edits !== classEdits) return;  // the answer may be older than the change
    setClasses(found.classes);
    // An edit that is under way may finish, and its saving then shows any clash.
    const isAtRest = saver?.isSaved && before === saver.revision && !viewer.isInUse && !page.waiting;
    if (isAtRest && found.revision !== before) isOutdated = true;
    if (isOutdated && !page.editor.state.selection) return openImage(index);
    if (isAtRest && found.isCurrent) isDistrusted = false;
    if (page.editor && found.round !== round && !isDistrusted) {
      const suggestions = await askJson(`images/${asked}/suggestions`);
      if (own === opening && !isDistrusted) [page.editor.suggestions, round] = [suggestions, found.round];
    }
  } catch {
    isOffline = true;
  }
  refresh();
}

// What is wrong, and the buttons that mend it.
function alertNow() {
  const failure = saver?.failure, reload = ["Load those", () => openImage(index)];
  if (failure?.status === 409) {
    const overrule = async () => {
      saver.revision = (await askJson("status", {image: index})).revision;
      saver.retry();
    };
    return [`Not saved: ${failure.message}.`, reload, ["Replace them with mine", overrule]];
  }
  if (failure?.status === 0 || failure?.status === 403) {
    return ["Not saved: fcr label has stopped. Start it again, open the new address, and repeat your last edit."];
  }
  if (failure) return [`Not saved: ${failure.message}. It is tried again every few seconds.`, ["Give up this edit", () => openImage(index)]];
  if (isOutdated) return ["These marks have been changed in another tab or program.", reload];
  if (isOffline) return ["fcr label has stopped. All your marks are saved. Start it again, and open the new address."];
  return notice ? [notice, ["Close", () => tell(new Failure(""))]] : [""];
}

function hintNow() {
  const {active, selection, marking} = page.editor?.state ?? {};
  if (!page.editor) return "";
  if (isChangingClass) return "Changing the class in every file…";
  if (selecting) return "Selecting…";
  if (!classes.length) return "First name your classes, under Classes.";
  if (selection) return "Correct the selection with any tool, or give it a class: press its number, or click it.";
  if (active) return `Picked: ${marking.names[active - 1]}. Change it with the brush, the eraser or regions, give it another class, or delete it.`;
  return viewer.tool === tools.region && !page.regions ? "Finding the regions…" : viewer.tool.hint;
}

function learningNow(hasOffers) {
  if (folder.isImporting) return "Opening the existing marks…";
  if (folder.activity) return folder.activity;
  if (!folder.hasLearned) return "They begin once two classes have marks. Mark some background too.";
  if (!round) return "Looking at this image…";
  if (!element("suggesting").checked) return "They are hidden.";
  return hasOffers ? "Accept them all, or one by one with Pick. Only then do they count." : "There are none left here.";
}

const setText = (id, text) => element(id).textContent === text || (element(id).textContent = text);
const markCount = remembering(marking => marking && new Set(marking.map.values).add(0).size - 1);
const painted = remembering(() => viewer.draw());

function refresh() {
  const {editor} = page, {active, selection} = editor?.shown ?? {}, canEdit = page.canEdit();
  const [alert, ...buttons] = alertNow();
  element("alert").hidden = !alert;
  if (alert !== shownAlert) {
    setText("alertText", shownAlert = alert);
    element("alertButtons").replaceChildren(...buttons.map(([text, onclick]) => node("button", {onclick}, text)));
  }
  if (!folder) return;
  const hasOffers = editor?.offered && !isBlank(editor.offered.map);
  const usable = {
    previous: index > 0,
    next: index < folder.count - 1,
    uncertain: folder.leastCertain !== null && folder.leastCertain !== index,
    undo: canEdit && editor.canUndo,
    redo: canEdit && editor.canRedo,
    drop: canEdit && (active || selection),
    delete: canEdit && (active || selection),
    fill: canEdit && page.chosen && (!selection || page.waiting),
    accept: canEdit && hasOffers && element("suggesting").checked,
  };
  for (const [id, isUsable] of Object.entries(usable)) element(id).disabled = !isUsable;
  if (document.activeElement !== element("number")) element("number").value = folder.count ? index + 1 : "";
  setText("total", `of ${folder.count}`);
  setText("name", folder.name);
  setText("saving", !saver ? "" : saver.failure ? "Not saved" : saver.isSaved ? "Saved" : "Saving…");
  setText("where", `Marks here: ${markCount(editor?.state.marking) ?? 0}. Marked images: ${folder.marked}, in ${folder.marksFolder}`);
  setText("learning", learningNow(hasOffers));
  setText("hint", hintNow());
  element("curtain").hidden = Boolean(editor);
  document.querySelectorAll(".class").forEach((each, at) => each.setAttribute("aria-pressed", classes[at].name === page.chosen));
  const {inside = [], outside = [], box} = selection?.prompts ?? {};
  const dots = (clicks, colour) => clicks.map(([row, column]) => ({point: [column + .5, row + .5], colour}));
  viewer.dots = [...dots(inside, "#0a0"), ...dots(outside, "#e00")];
  viewer.box = box && [box[1], box[0], box[3] + 1, box[2] + 1];
  painted(editor?.shown, editor?.suggestions, page.regions, classes, element("suggesting").checked);
}

connectControls(viewer, tools);
pressByKeys(stepSlider);
document.addEventListener("click", refresh);

function takingBack(editor, act) {
  const {marking} = editor.state;
  act();
  if (editor.state.marking !== marking) [editor.suggestions, round, isDistrusted] = [null, 0, true];
  refresh();
}

const editing = act => () => inTurn(() => page.canEdit() && act(page.editor));
const actions = {
  previous: () => goTo(index - 1),
  next: () => goTo(index + 1),
  uncertain: () => goTo(folder.leastCertain),
  undo: editing(editor => editor.canUndo && takingBack(editor, () => editor.undo())),
  redo: editing(editor => editor.canRedo && editor.redo()),
  drop: editing(editor => editor.change({active: 0, selection: null})),
  delete: editing(editor => takingBack(editor, () => editor.deleteHighlighted())),
  fill: editing(editor => editor.fillRest(page.chosen)),
  accept: editing(editor => editor.offered && editor.acceptAll()),
  showKeys: () => element("keys").showModal(),
};
for (const [id, act] of Object.entries(actions)) element(id).onclick = act;
element("scale").oninput = cutTree;
element("number").onchange = () => {
  goTo(Math.round(+element("number").value || 1) - 1);
  viewer.canvas.focus();
};
addEventListener("hashchange", () => goTo((+location.hash.slice(1) || 1) - 1));
addEventListener("beforeunload", event => (page.editor?.state.selection || saver?.isSaved === false) && event.preventDefault());

await poll();
if (folder) openImage(clamp(index, 0, Math.max(folder.count - 1, 0)));
viewer.canvas.focus();
(function keepPolling() {
  setTimeout(() => (document.hidden ? Promise.resolve() : poll()).then(keepPolling), POLL);
})();
