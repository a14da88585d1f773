// Two transcripts in rows, turn beside turn. The server draws each whole, and says which turns share a row.

const ROW_SCROLL = 0.25; // How far an arrow scrolls, in heights of the box.
const ALIGNED_KEYS = { p: "toParting", a: "toActions", e: "toNextCall", s: "toggleStart", w: "written", h: "help", "?": "help" };
const SCROLL_KEYS = { arrowdown: ROW_SCROLL, arrowup: -ROW_SCROLL, pagedown: 0.9, pageup: -0.9 };

function turnsOf(html) {
  const drawn = element("template", { innerHTML: html }).content;
  return new Map([...drawn.querySelectorAll(".tj-message")].map((turn) => [indexOf(turn), turn]));
}

class Aligned {
  constructor(box) {
    Object.assign(this, { box, rows: [], cells: [[], []] });
  }

  show({ transcripts, names, rows, shared, actions }) {
    const turns = transcripts.map(turnsOf);
    this.cells = [[], []];
    this.rows = rows.map(([first, second, kind]) => {
      const cells = [first, second].map((message, side) => this.cell(turns[side].get(message), side, names[side]));
      return element("div", { className: `tj-aligned-row ${kind}` }, ...cells);
    });
    const isSame = shared === rows.length;
    const summary = element("summary", {}, isSame ? `All ${counted(shared, "turn")}` : `The same start: ${counted(shared, "turn")}`);
    this.start = element("details", { className: "tj-same-start", open: isSame, hidden: !shared }, summary);
    // Spreading thousands of rows into one call would overflow the stack.
    const rest = new DocumentFragment();
    this.rows.forEach((row, at) => (at < shared ? this.start : rest).append(row));
    this.box.replaceChildren(this.start, rest, element("div", { className: "tj-end" }, "End of both"));
    Object.assign(this, { parting: this.rows[shared], actions: this.rows[actions], current: null });
    window.tracejuryTranscript?.draw();
    this.box.scrollTop = 0;
  }

  cell(turn, side, name) {
    const cell = element("div", { className: turn ? "tj-transcript" : "tj-no-turn" }, turn ?? "");
    Object.assign(cell.dataset, { side, name });
    if (turn) this.cells[side].push(cell);
    return cell;
  }

  // Rows out of sight have a guessed height until they are laid out, and scrolling would stop short.
  goTo(target) {
    const row = target?.closest(".tj-aligned-row");
    if (!row) return;
    if (this.start.contains(row)) this.start.open = true;
    const at = this.rows.indexOf(row);
    for (const near of this.rows.slice(Math.max(0, at - 5), at + 12)) near.style.contentVisibility = "visible";
    this.current?.classList.remove("current");
    (this.current = row).classList.add("current");
    this.box.scrollTop += target.getBoundingClientRect().top - this.box.getBoundingClientRect().top - 36;
    this.box.scrollIntoView({ block: "nearest" });
  }

  toParting() {
    this.goTo(this.parting);
  }

  toActions() {
    this.goTo(this.actions);
  }

  toNextCall() {
    const differing = this.rows.filter((row) => row.querySelector(".tj-flag.differs"));
    const isLater = (row) => this.current?.compareDocumentPosition(row) & Node.DOCUMENT_POSITION_FOLLOWING;
    this.goTo(differing.find(isLater) ?? differing[0]);
  }

  toggleStart() {
    this.start.open = !this.start.open;
    this.box.scrollTop = 0;
  }

  written() {
    window.tracejuryTranscript.toggleWritten();
  }

  // A side's chosen message, unless it has been scrolled away. Then it is the first in sight.
  inSight(side, chosen) {
    const box = this.box.getBoundingClientRect();
    const isInSight = (part) => {
      const { top, bottom } = part.getBoundingClientRect();
      return part.checkVisibility() && bottom > box.top + 40 && top < box.bottom;
    };
    if (chosen && isInSight(chosen)) return chosen;
    return this.cells[side].find((cell) => isInSight(cell.parentElement))?.firstChild;
  }
}

// What the two views of a pair share: the rows, the keys and the buttons. Each names an action of its own or of the rows.
class PairView {
  constructor(root, data, keys) {
    Object.assign(this, { root, parts: partsOf(root), outbox: Outbox.of(data.workspace), keys: { ...ALIGNED_KEYS, ...keys } });
    this.aligned = new Aligned(this.parts.rows);
    this.listeners = new AbortController();
    const { signal } = this.listeners;
    document.addEventListener("keydown", (event) => this.onKey(event), { signal, capture: true });
    root.addEventListener("click", (event) => this.onClick(event), { signal });
    this.outbox.addEventListener("change", () => this.onSent(), { signal });
    this.outbox.flush();
    drawProblems(this.parts, this.outbox, this.outbox.failure);
  }

  close() {
    this.listeners.abort();
  }

  onKey(event) {
    const key = event.key?.toLowerCase() ?? "";
    if (!(this.keys[key] || SCROLL_KEYS[key]) || isForOthers(event)) return;
    if (key.startsWith("arrow") && event.target.closest("[role=tab], [role=radio], .tj-scroll")) return;
    event.preventDefault();
    if (SCROLL_KEYS[key]) this.parts.rows.scrollBy(0, SCROLL_KEYS[key] * this.parts.rows.clientHeight);
    else if (!event.repeat) this.run(this.keys[key], event);
  }

  onClick(event) {
    const button = event.target.closest("[data-action]");
    if (!button) return;
    if (event.detail) button.blur(); // Or Enter would press it again.
    this.run(button.dataset.action, event);
  }

  run(action, event) {
    (action in this ? this : this.aligned)[action](event);
  }

  onSent() {
    drawProblems(this.parts, this.outbox, this.outbox.failure);
  }

  hint(text) {
    showHint(this.parts.hint, text);
  }

  dismiss() {
    this.outbox.dismiss();
  }

  help() {
    this.parts.help.showModal();
  }
}

// Streamlit calls a component again whenever its data or the theme changes.
function mount(View, { data: { pair, ...data }, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".tj-pair");
  const settings = JSON.stringify(data);
  if (root.settings !== settings) {
    root.view?.close();
    Object.assign(root, { settings, view: new View(root, data) });
  }
  root.view.tell = setTriggerValue;
  root.view.show(pair);
  // The rows take what is left of the window.
  root.style.setProperty("--above", `${root.getBoundingClientRect().top + root.closest(".stMain").scrollTop}px`);
  return () => {
    root.view.close();
    root.settings = null;
  };
}
