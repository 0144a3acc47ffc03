// One image's marks and selection, with their history. A state is never changed, only replaced:
//
//   marking     {map, names}: the marks from 1, and the class of each. This is what is saved
//   active      the mark that has been picked again, or 0
//   selection   what has no class yet, or null: the clicks, the box, the mask that they `found`,
//               and the `edits` by other tools on top of that

const ADDED = 1, REMOVED = 2, MOST_UNDONE = 200;

class Editor {
  draft = null;  // a state that is shown while a stroke is under way
  suggestions = null;  // a marking
  #earlier = [];
  #later = [];

  constructor(width, height, marking, classOf, onChange) {
    Object.assign(this, {width, height, classOf, onChange, blank: blankMap(width * height)});
    this.state = {marking, active: 0, selection: null};
  }

  get shown() { return this.draft ?? this.state; }
  get canUndo() { return this.#earlier.length > 0; }
  get canRedo() { return this.#later.length > 0; }

  // Without `isDone` it is only shown.
  change(parts, isDone = true) {
    const state = {...this.state, ...parts};
    if (!isDone) {
      this.draft = state;
      return this.onChange(false);
    }
    this.#earlier = [...this.#earlier.slice(-MOST_UNDONE), this.state];
    this.#later = [];
    this.#become(state);
  }

  undo() { this.#step(this.#earlier, this.#later); }
  redo() { this.#step(this.#later, this.#earlier); }

  #step(from, to) {
    to.push(this.state);
    this.#become(from.pop());
  }

  #become(state) {
    const isEdit = state.marking !== this.state.marking;
    [this.state, this.draft] = [state, null];
    this.onChange(isEdit);
  }

  dropDraft() {
    this.draft = null;
    this.onChange(false);
  }

  // The mask for these prompts has come. It belongs to the step of the click, wherever that is now.
  answer(prompts, found) {
    const answered = state => state.selection?.prompts === prompts ? {...state, selection: {...state.selection, found}} : state;
    [this.#earlier, this.#later] = [this.#earlier.map(answered), this.#later.map(answered)];
    this.state = answered(this.state);
    this.onChange(false);
  }

  get selection() {
    return this.state.selection ?? {prompts: {inside: [], outside: [], box: null}, found: this.blank, edits: this.blank};
  }

  // The pixels that are selected, or those of the picked mark.
  highlighted(state = this.state) {
    return state.selection ? selectedPixels(state.selection) : pixelsOf(state.marking, state.active);
  }

  // Add pixels to the picked mark or else to the selection, or take them from it.
  adjust(mask, adds, isDone) {
    const {marking: {map, names}, active} = this.state;
    if (active) {
      const changed = combined(map, mask, (mark, isOn) => !isOn ? mark : adds ? active : mark === active ? 0 : mark);
      return this.change({marking: {map: changed, names}}, isDone);
    }
    const edits = combined(this.selection.edits, mask, (edit, isOn) => !isOn ? edit : adds ? ADDED : REMOVED);
    const selection = {...this.selection, edits};
    this.change({selection: isBlank(selectedPixels(selection)) ? null : selection}, isDone);
  }

  // The one mark that an area's class has, or 0.
  #areaIn(names, name) { return this.classOf(name)?.isObject ? 0 : names.indexOf(name) + 1; }

  // Pixels become a new mark of that class, or join `mark`.
  withMark(mask, name, mark = 0, {map, names} = this.state.marking) {
    const joined = mark || this.#areaIn(names, name), number = joined || names.length + 1;
    return {map: combined(map, mask, (was, isOn) => isOn ? number : was), names: joined ? names : [...names, name]};
  }

  erased(mask) {
    return {...this.state.marking, map: combined(this.state.marking.map, mask, (mark, isOn) => isOn ? 0 : mark)};
  }

  giveClass(name) {
    const mask = this.highlighted();
    if (!isBlank(mask)) this.change({marking: this.withMark(mask, name), selection: null, active: 0});
  }

  deleteHighlighted() {
    this.change({selection: null, active: 0, ...this.state.active && {marking: this.erased(this.highlighted())}});
  }

  fillRest(name) {
    this.change({marking: this.withMark(mapped(this.state.marking.map, mark => !mark), name), active: 0});
  }

  // The suggestions that are still open, on the pixels that have no mark.
  get offered() { return this.suggestions && openSuggestions(this.suggestions, this.state.marking, this.classOf); }

  acceptOne(number) {
    const mask = pixelsOf(this.offered, number), marking = this.withMark(mask, this.offered.names[number - 1]);
    const isNew = marking.names.length > this.state.marking.names.length;
    this.change({marking, selection: null, active: isNew ? marking.names.length : 0});
  }

  acceptAll() {
    const names = [...this.state.marking.names], numbers = [0];
    for (const name of this.offered.names) numbers.push(this.classOf(name) ? this.#areaIn(names, name) || names.push(name) : 0);
    this.change({marking: {map: combined(this.state.marking.map, this.offered.map, (mark, own) => mark || numbers[own]), names}});
  }
}

// A function of some values that keeps its latest result, which the viewer then need not sample again.
function remembering(make) {
  let latest = [], result;
  return (...given) => {
    if (given.some((each, at) => each !== latest[at])) [latest, result] = [given, make(...given)];
    return result;
  };
}

const selectedPixels = remembering(({found, edits}) => combined(found, edits, (isOn, edit) => edit ? edit === ADDED : isOn));
const pixelsOf = remembering((marking, number) => mapped(marking.map, mark => number > 0 && mark === number));

// What is left of an object that the user has marked is only a rim, and no suggestion.
const openSuggestions = remembering(({map, names}, marking, classOf) => {
  const free = new Float64Array(names.length + 1);
  eachPair(map, marking.map, (own, mark, start, end) => free[own] += mark ? start - end : end - start);
  const isOpen = own => own > 0 && classOf(names[own - 1]) && (free[own] > 0 || !classOf(names[own - 1]).isObject);
  return {map: combined(map, marking.map, (own, mark) => !mark && isOpen(own) ? own : 0), names};
});
