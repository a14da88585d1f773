// Picking the better of two runs. The browser knows a pair only by a random id, and its runs only as A and B.

const PREFERRING_KEYS = { 1: "a", 2: "b", 3: "tie", 4: "cannot_tell", u: "undo", n: "why" };
const PAIR_READING_MS = 600;
const ASK_AGAIN_MS = 15000;

class Preferring extends PairView {
  constructor(root, data) {
    super(root, data, PREFERRING_KEYS);
    Object.assign(this, { reviewer: data.reviewer, address: location.href });
    const { note } = this.parts;
    note.maxLength = data.limits.note;
    note.oninput = () => this.outbox.draft(this.draftName, note.value.toWellFormed());
    note.onkeydown = ({ key, isComposing }) => ["Enter", "Escape"].includes(key) && !isComposing && note.blur();
    // A pick from before a reload must be stored before another is taken.
    this.isWaiting = this.unsent.length > 0;
  }

  get draftName() {
    return `pick:${this.reviewer}:${this.pair.key}`;
  }

  get unsent() {
    return this.outbox.pending().filter(({ type }) => type.endsWith("pick"));
  }

  show(pair) {
    const isAnother = pair.key !== this.pair?.key;
    const { parts } = this;
    if (isAnother || pair.last !== this.pair.last || pair.asked !== this.pair.asked) this.isWaiting = this.unsent.length > 0;
    Object.assign(this, { pair, address: location.href });
    for (const name of ["question", "written", "heads", "rows", "choices"]) parts[name].hidden = !pair.id;
    parts.parting.innerHTML = pair.parting;
    if (isAnother) this.shownAt = performance.now();
    if (isAnother) parts.note.value = this.outbox.draft(this.draftName) ?? pair.note;
    if (pair.id) this.aligned.show(pair);
    this.draw();
  }

  draw() {
    const { failure } = this.outbox;
    const unsent = this.unsent.length;
    this.root.ariaBusy = this.isWaiting;
    this.parts.undo.disabled = !this.pair.last;
    this.parts.progress.textContent = unsent && failure ? describeFailure(failure, unsent, this.reviewer) : this.pair.progress;
  }

  a(event) {
    this.pick("a", event);
  }

  b(event) {
    this.pick("b", event);
  }

  tie(event) {
    this.pick("tie", event);
  }

  cannot_tell(event) {
    this.pick("cannot_tell", event);
  }

  why() {
    this.parts.note.focus();
  }

  pick(verdict, event) {
    if (!this.pair.id) return;
    if (this.send({ type: "pick", pair_id: this.pair.id, verdict, note: this.parts.note.value.toWellFormed() }, event)) {
      this.outbox.draft(this.draftName, "");
    }
  }

  undo(event) {
    if (this.pair.last) this.send({ type: "undo_pick", undoes: this.pair.last }, event);
  }

  // Returns whether the browser has it. The second half of a double click must not answer the next pair.
  send(fields, event) {
    if (this.isWaiting || event.detail > 1) return false;
    if (event.timeStamp - this.shownAt < PAIR_READING_MS) {
      this.hint("Too soon: this pair has only just appeared. Read it, then try again.");
      return false;
    }
    try {
      this.outbox.add({ ...fields, reviewer: this.reviewer, item: this.pair.key, subject: this.pair.subject });
    } catch (error) {
      this.hint(`Not saved: this browser would not store it (${error.message}). Allow site data, and try again.`);
      return false;
    }
    this.isWaiting = true;
    this.draw();
    return true;
  }

  onSent() {
    super.onSent();
    this.draw();
    this.askForNext();
  }

  // Once a link has been followed, a rerun would bring this page back. A request can be lost with the connection.
  askForNext() {
    clearTimeout(this.timer);
    if (!this.isWaiting || this.unsent.length || location.href !== this.address || this.listeners.signal.aborted) return;
    this.tell("picked", Date.now());
    this.timer = setTimeout(() => this.askForNext(), ASK_AGAIN_MS);
  }
}

export default (component) => mount(Preferring, component);
