// The keys and the side panel of a trace's page. Streamlit draws the transcript, in parts.

const PAGE_KEYS = {
  j: "next", arrowright: "next", k: "previous", arrowleft: "previous", l: "list", arrowdown: "down", arrowup: "up",
  e: "flagged", n: "note", m: "noteMessage", x: "unfold", w: "written", o: "outline", f: "fields", h: "help", "?": "help",
};
const OWN_ARROWS = "[role=tab], [role=radio], [role=slider], .tj-scroll, [data-testid=stSidebar] *";
const MOST_UNFOLDED = 3000;

class Page {
  constructor(root, data) {
    Object.assign(this, { parts: partsOf(root), outbox: Outbox.of(data.workspace), main: root.closest(".stMain"), drawn: [], steps: [] });
    const scrollTo = (target) => {
      layOutAround(this.main, target);
      target.scrollIntoView({ block: "start" });
    };
    this.reader = new Reader(this.parts.reader, { ...data, root, outbox: this.outbox, isPage: true, scrollTo });
    const { own } = this.reader;
    this.parts.tools.replaceChildren(own.written);
    own.written.onclick = () => this.written();
    own.outline.open = localStorage.tracejuryOutline !== "false";
    own.outline.addEventListener("toggle", () => (localStorage.tracejuryOutline = own.outline.open));
    const { signal } = this.reader.listeners;
    document.addEventListener("keydown", (event) => this.onKey(event), { signal, capture: true });
    this.outbox.addEventListener("change", () => this.drawProblems(), { signal });
    this.parts.dismiss.onclick = () => this.outbox.dismiss();
    this.parts.helpButton.onclick = () => this.help();
    for (const link of [this.parts.previous, this.parts.next]) link.onclick = (event) => link.href && !(event.ctrlKey || event.metaKey || event.shiftKey) && this.leave();
    this.observer = new MutationObserver(() => this.look());
    this.observer.observe(this.main, { childList: true, subtree: true });
    this.outbox.flush();
    this.drawProblems();
  }

  close() {
    this.observer.disconnect();
    this.reader.close();
  }

  show(trace) {
    const isAnother = trace.key !== this.trace?.key;
    this.trace = trace;
    const { parts } = this;
    for (const name of ["previous", "next"]) pointLink(parts[name], trace[name]);
    parts.place.textContent = trace.place;
    parts.blind.hidden = !trace.is_blind;
    if (isAnother) Object.assign(this, { leftAt: -Infinity, wanted: trace.notes.find(({ id }) => id === trace.note) });
    this.reader.show(trace);
    this.look(true);
    if (isAnother && this.steps.length) this.follow(this.steps.shift());
  }

  // The parts of the trace before stay on screen until this one's replace them.
  look(isChanged = false) {
    const drawn = [...this.main.querySelectorAll(".tj-transcript")].filter((part) => part.dataset.of === this.trace?.shown);
    const fields = this.main.querySelector(".tj-fields");
    if (fields && fields !== this.fieldList) {
      Object.assign((this.fieldList = fields), { open: Boolean(this.showsFields), ontoggle: () => (this.showsFields = fields.open) });
    }
    if (!isChanged && drawn.length === this.drawn.length && drawn.every((part, at) => part === this.drawn[at])) return;
    this.reader.attach((this.drawn = drawn));
    if (this.wanted && this.reader.pointAt(this.wanted)) this.wanted = null;
  }

  get isLeaving() {
    return performance.now() - this.leftAt < ARRIVAL_MS;
  }

  onKey(event) {
    const key = event.key?.toLowerCase() ?? "";
    const action = PAGE_KEYS[key];
    if (!action || isForOthers(event) || (key.startsWith("arrow") && (event.shiftKey || event.target.closest(OWN_ARROWS)))) return;
    event.preventDefault();
    const isStep = ["next", "previous"].includes(action);
    if (event.repeat && !["up", "down"].includes(action)) return;
    // A note begun now would be about the trace that is going.
    if (this.isLeaving) return void (isStep && this.steps.push(action));
    if (isStep) this.follow(action);
    else this[action](event);
  }

  leave() {
    this.reader.leave();
    this.leftAt = performance.now();
  }

  follow(name) {
    if (this.parts[name].href) return this.parts[name].click();
    this.steps = [];
    this.reader.leave();
    this.hint(`This is the ${name === "next" ? "last" : "first"} trace of the list. L goes back to the list.`);
  }

  hint(text) {
    showHint(this.parts.hint, text);
  }

  list() {
    this.main.querySelector("[data-back]")?.click();
  }

  down() {
    this.reader.outline.step(1, this.main);
  }

  up() {
    this.reader.outline.step(-1, this.main);
  }

  flagged() {
    if (!this.reader.outline.nextFlagged()) this.hint("No message here has an error, evidence, a mark, a word found or a note.");
  }

  note() {
    this.reader.note();
  }

  noteMessage() {
    this.reader.note(this.reader.outline.inSight);
  }

  // JSON's inner levels are made only as they open, so they are opened level by level.
  unfold({ shiftKey }) {
    const { outline } = this.reader;
    if (!shiftKey) outline.choose(outline.inSight);
    const within = shiftKey ? this.drawn : [outline.current].filter(Boolean);
    const isWritten = document.documentElement.hasAttribute("data-as-written");
    const folds = (selector) => within.flatMap((part) => [...part.querySelectorAll(selector)]).filter((fold) => !fold.closest(isWritten ? ".tj-formatted" : ".tj-written"));
    let closed = folds("details:not([open])");
    if (!closed.length) folds("details").forEach((fold) => (fold.open = false));
    for (let room = MOST_UNFOLDED; closed.length && room > 0; closed = folds("details:not([open])")) {
      for (const fold of closed.slice(0, room)) Object.assign(fold, { open: true }).fill?.();
      room -= closed.length;
    }
    if (!shiftKey) outline.current?.scrollIntoView({ block: "nearest" });
  }

  // The message in sight keeps its place, though those above it change their height.
  written() {
    const message = this.main.scrollTop ? this.reader.outline.inSight : null;
    const before = message?.getBoundingClientRect().top;
    this.reader.written();
    if (message) this.main.scrollBy(0, message.getBoundingClientRect().top - before);
  }

  outline() {
    this.reader.toggleOutline();
  }

  fields() {
    if (!this.fieldList?.isConnected) return;
    this.fieldList.open = !this.fieldList.open;
    if (this.fieldList.open) this.main.scrollTo(0, 0);
  }

  help() {
    this.parts.help.showModal();
  }

  drawProblems() {
    drawProblems(this.parts, this.outbox, this.outbox.failure);
  }
}

// Streamlit calls this again whenever the data or the theme changes.
export default function ({ data: { trace, ...data }, parentElement }) {
  const root = parentElement.querySelector(".tj-page");
  const settings = JSON.stringify(data);
  if (root.settings !== settings) {
    root.page?.close();
    Object.assign(root, { settings, page: new Page(root, data) });
  }
  root.page.show(trace);
  return () => {
    root.page.close();
    root.settings = null;
  };
}
