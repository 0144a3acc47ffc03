// What a click or a stroke does with each tool. `page` has the editor, the viewer and the tree.

function makeTools(page) {
  const {viewer} = page;
  const pixelOf = ([x, y]) => [clamp(Math.floor(y), 0, viewer.height - 1), clamp(Math.floor(x), 0, viewer.width - 1)];
  const isHighlighted = point => valueAt(page.editor.highlighted(), viewer.placeOf(point));
  let radius;  // the brush's, when the stroke was made
  const brushed = points => strokeMap(points, radius, viewer.width, viewer.height);

  // A tool that does nothing while no image can be edited. A click is a stroke of one point.
  function tool(hint, {click, stroke, ...options}) {
    const guarded = act => (...given) => {
      const own = viewer.radius;
      page.inTurn(() => {
        radius = own;
        if (page.canEdit()) act(...given);
      });
    };
    return {
      hint,
      click: guarded(click ?? ((point, isRemoving) => stroke([point], isRemoving, true))),
      stroke: stroke && guarded(stroke),
      cancel: () => page.editor?.dropDraft(),
      ...options,
    };
  }

  function prompt(prompts, edits = page.editor.selection.edits) {
    page.editor.change({selection: {...page.editor.selection, prompts, edits}, active: 0});
    page.select(prompts);
  }

  function clickObject(point, isRemoving) {
    const {prompts, edits} = page.editor.selection, pixel = pixelOf(point);
    const isOutside = isRemoving || (!page.editor.state.active && isHighlighted(point));
    const [inside, outside] = [prompts.inside, prompts.outside].map(clicks => clicks.filter(each => `${each}` !== `${pixel}`));
    (isOutside ? outside : inside).push(pixel);
    if (inside.length || prompts.box) prompt({inside, outside, box: prompts.box}, edits);
    else if (prompts.inside.length) page.editor.change({selection: null});
  }

  function drawBox(points, isRemoving, isDone) {
    const [first, last] = [points[0], points.at(-1)].map(pixelOf);
    const box = [Math.min, Math.max].flatMap(pick => first.map((each, axis) => pick(each, last[axis])));
    const prompts = {...page.editor.selection.prompts, box};
    if (!isDone) page.editor.change({selection: {...page.editor.selection, prompts}, active: 0}, false);
    else if (box[0] < box[2] && box[1] < box[3]) prompt(prompts);
    else page.editor.dropDraft();
  }

  function takeRegions(points, isRemoving, isDone) {
    if (!page.regions) return;
    const touched = valuesAlong(page.regions, points, viewer.width, viewer.height);
    const mask = mapped(page.regions, region => region > 0 && touched.has(region));
    page.editor.adjust(mask, !isRemoving && !isHighlighted(points[0]), isDone);
  }

  function erase(points, isRemoving, isDone) {
    const {editor} = page, {active, selection} = editor.state;
    if (active || selection) editor.adjust(brushed(points), false, isDone);
    else editor.change({marking: editor.erased(brushed(points))}, isDone);
  }

  // A stroke that starts on a mark of the chosen class adds to that mark.
  function paint(points, isRemoving, isDone) {
    const {editor, chosen} = page, {marking, active, selection} = editor.state;
    if (isRemoving) return erase(points, true, isDone);
    if (active || selection || !chosen) return editor.adjust(brushed(points), true, isDone);
    const under = valueAt(marking.map, viewer.placeOf(points[0]));
    editor.change({marking: editor.withMark(brushed(points), chosen, marking.names[under - 1] === chosen ? under : 0)}, isDone);
  }

  function pick(point) {
    const {editor} = page, place = viewer.placeOf(point), active = valueAt(editor.state.marking.map, place);
    const suggested = page.showsSuggestions() && valueAt(editor.offered.map, place);
    if (suggested) editor.acceptOne(suggested);
    else if (active !== editor.state.active) editor.change({active, selection: null});
  }

  const brushing = {hasRadius: true, drawsByTouch: true};
  return {
    object: tool("Click an object, or drag a box around it. Further clicks add what is missing, and take away what is too much.",
      {click: clickObject, stroke: drawBox}),
    box: tool("Drag a box around an object. With a finger too.", {click: clickObject, stroke: drawBox, drawsByTouch: true}),
    region: tool("Click or drag to take regions; start on a selected one to remove. The scale sets their size.", {stroke: takeRegions}),
    brush: tool("Paint with the chosen class, or add to what is selected.", {stroke: paint, ...brushing}),
    eraser: tool("Erase marks, or only what is selected.", {stroke: erase, ...brushing}),
    pick: tool("Click a mark to change or delete it, or a striped suggestion to accept it. Drag to pan.", {click: pick}),
  };
}
