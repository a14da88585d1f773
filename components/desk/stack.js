// The items at this desk: those behind, the one shown, and those held ahead so that the next is instant.

const AHEAD = 12;
const TOP_UP_AT = 8;
const BEHIND = 30;
const IDLE_MS = 5 * 60 * 1000;
const POLL_MS = { waiting: 2000, working: 15000 };

let releasing; // A new desk must not adopt items that the one before it is giving back.

class Stack {
  constructor(query, outbox, onChange) {
    Object.assign(this, { query, outbox, onChange });
    this.items = []; // Each has `actions`: what the reviewer did to it, latest last.
    this.undoable = []; // Items, once for each action.
    this.current = null;
    this.progress = this.lull = this.failure = null;
    this.activeAt = performance.now();
    this.request = { recent: true };
  }

  get open() {
    return this.items.filter((item) => !item.actions.length);
  }

  get last() {
    return this.undoable.at(-1);
  }

  send(item, fields) {
    item.touchedAt = performance.now();
    return this.outbox.add({ reviewer: this.query.reviewer, subject: item.subject, item: item.key, ...fields });
  }

  act(fields) {
    const item = this.current;
    if (item.actions.at(-1)?.type === "exclude") this.takeBack(item); // A new answer replaces it.
    item.actions.push(this.send(item, fields));
    this.undoable.push(item);
    const later = this.items.slice(this.items.indexOf(item) + 1);
    this.current = later.find((one) => !one.actions.length) ?? this.open[0] ?? null;
    this.lull = null;
    this.items.filter((one) => one.actions.length).slice(0, -BEHIND).forEach((old) => this.drop(old));
  }

  // A note or mark changed after the answer is saved as a correction with the same verdict.
  amend(item) {
    const given = item.actions.at(-1);
    if (given?.type !== "label" || (given.note === item.note && given.marked_message === item.marked)) return;
    item.actions.push(this.send(item, { type: "label", verdict: given.verdict, note: item.note, marked_message: item.marked }));
    this.undoable.push(item);
  }

  undo() {
    const item = this.last;
    this.takeBack(item);
    this.current = item;
  }

  takeBack(item) {
    const action = item.actions.at(-1);
    this.send(item, action.type === "skip" ? { type: "unskip" } : { type: "undo", undoes: action.id });
    item.actions.pop();
    this.undoable.splice(this.undoable.lastIndexOf(item), 1);
  }

  // Back goes through what was done. Forward stops at the first open item, so none is passed unread.
  move(step) {
    const from = this.current ? this.items.indexOf(this.current) : this.items.length;
    if (step < 0 ? from === 0 : !this.current?.actions.length) return false;
    this.current = this.items[from + step] ?? null;
    return true;
  }

  drop(item) {
    this.items = this.items.filter((one) => one !== item);
    this.undoable = this.undoable.filter((one) => one !== item);
  }

  async refresh(extras = {}) {
    Object.assign(this.request, extras);
    if (this.closed || (this.again = this.busy)) return;
    clearTimeout(this.timer);
    this.busy = true;
    await releasing;
    const askedAt = performance.now();
    // An idle desk takes nothing and renews nothing, so its items go back to the others.
    const active = askedAt - this.activeAt < IDLE_MS;
    const open = this.open.map((item) => item.key);
    const unsent = this.outbox.pending().filter((event) => event.reviewer === this.query.reviewer).map((event) => event.item);
    const want = active && open.length <= TOP_UP_AT ? AHEAD - open.length : 0;
    const request = this.request;
    this.request = {};
    try {
      const reply = await post("items", { ...this.query, ...request, have: [...open, ...unsent], want, active });
      if (this.closed) return this.release(reply.items);
      this.receive(reply, (item) => (item.touchedAt ?? 0) < askedAt && !unsent.includes(item.key));
      this.failure = null;
    } catch (error) {
      this.failure = error;
      Object.assign(this.request, request);
    }
    this.busy = false;
    this.onChange();
    const pause = this.again ? 0 : POLL_MS[this.current && !this.failure ? "working" : "waiting"];
    this.timer = setTimeout(() => this.refresh(), pause);
  }

  // `isSettled` is true of items whose every action the server knew of when it replied.
  receive(reply, isSettled) {
    for (const item of this.open) {
      if (item !== this.current && isSettled(item) && !reply.held.includes(item.key)) this.drop(item);
    }
    const isNew = (fresh) => !this.items.some((item) => item.key === fresh.key);
    for (const { given, ...fields } of reply.recent.filter(isNew).filter(isSettled).reverse()) {
      const actions = given.map((label) => ({ ...label, type: "label" }));
      const item = { ...fields, actions, note: given.at(-1).note, marked: given.at(-1).marked_message };
      this.items.unshift(item);
      this.undoable.unshift(...actions.map(() => item));
    }
    for (const fresh of reply.items) {
      const known = this.items.find((item) => item.key === fresh.key);
      if (known && (known === this.current || !known.actions.length || !isSettled(known))) continue;
      if (known) this.drop(known); // It was skipped or undone elsewhere, and has come round again.
      const item = { ...fresh, actions: [], marked: null };
      const sibling = this.query.by_trace ? this.open.findLast((one) => sameTrace(one, item)) : null;
      this.items.splice(sibling ? this.items.indexOf(sibling) + 1 : this.items.length, 0, item);
    }
    this.current ??= this.open[0] ?? null;
    this.progress = reply.progress;
    this.lull = reply.lull;
  }

  release(items) {
    const release = items.map((item) => item.id);
    if (release.length) releasing = post("items", { ...this.query, release }, { keepalive: true }).catch(() => {});
  }

  close() {
    this.closed = true;
    clearTimeout(this.timer);
    this.release(this.open);
  }
}

function sameTrace(one, other) {
  return one.subject.trace_id === other.subject.trace_id && one.subject.revision === other.subject.revision;
}
