// One case of a comparison: its two runs side by side, each with its notes.

const SIDES_KEYS = {
  j: "next", k: "previous", arrowleft: "left", arrowright: "right", n: "note", m: "noteMessage", l: "label", t: "trial", o: "outline",
};

class Sides extends PairView {
  constructor(root, data) {
    super(root, data, SIDES_KEYS);
    this.heads = [...root.querySelectorAll(".tj-side")];
    const settings = { ...data, root, outbox: this.outbox, scrollTo: (target) => this.aligned.goTo(target) };
    this.readers = this.heads.map((head) => new Reader(head.querySelector("[data-reads]"), settings));
    this.steps = [];
    this.choose(1);
  }

  close() {
    super.close();
    this.readers.forEach((reader) => reader.close());
  }

  show(pair) {
    const isAnother = pair.key !== this.pair?.key;
    this.pair = pair;
    const { parts } = this;
    for (const name of ["previous", "next"]) pointLink(parts[name], pair[name]);
    parts.place.textContent = pair.place;
    parts.title.innerHTML = pair.title;
    parts.parting.innerHTML = pair.parting;
    this.aligned.show(pair);
    pair.sides.forEach(({ head, beside }, side) => {
      this.heads[side].querySelector("[data-head]").innerHTML = head;
      this.readers[side].show(beside);
      this.readers[side].attach(this.aligned.cells[side]);
    });
    this.leftAt = -Infinity;
    if (isAnother && this.steps.length) this.follow(this.steps.shift());
  }

  onClick(event) {
    const side = event.target.closest("[data-side]")?.dataset.side;
    if (side) this.choose(Number(side));
    const isLeaving = event.target.closest('a[href^="/"]:not([aria-current])') && !(event.ctrlKey || event.metaKey || event.shiftKey);
    if (isLeaving) this.leave();
    super.onClick(event);
  }

  // A note or a label begun while the next case is on its way would be about the one that is going.
  run(action, event) {
    if (performance.now() - this.leftAt >= ARRIVAL_MS) super.run(action, event);
    else if (["next", "previous"].includes(action)) this.steps.push(action);
  }

  leave() {
    this.readers.forEach((reader) => reader.leave());
    this.leftAt = performance.now();
  }

  follow(name) {
    if (this.parts[name].href) return this.parts[name].click();
    this.steps = [];
    this.hint(`This is the ${name === "next" ? "last" : "first"} case of the list.`);
  }

  next() {
    this.follow("next");
  }

  previous() {
    this.follow("previous");
  }

  choose(side) {
    this.side = side;
    this.heads.forEach((head, at) => head.classList.toggle("chosen", at === side));
  }

  left() {
    this.choose(0);
  }

  right() {
    this.choose(1);
  }

  get reader() {
    return this.readers[this.side];
  }

  note() {
    this.reader.note();
  }

  noteMessage() {
    this.reader.note(this.aligned.inSight(this.side, this.reader.outline.current));
  }

  outline() {
    this.reader.toggleOutline();
  }

  label() {
    this.tell("label", this.reader.about.subject);
  }

  trial() {
    const trials = [...this.heads[this.side].querySelectorAll(".tj-trial-list a")];
    if (!trials.length) return this.hint("This side has only one trial of the case.");
    trials[(trials.findIndex((trial) => trial.ariaCurrent) + 1) % trials.length].click();
  }
}

export default (component) => mount(Sides, component);
