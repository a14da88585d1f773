// Two transcripts in rows, turn beside turn. The server draws each whole, and says which turns share a row.

const ROW_SCROLL = 0.25; // How far an arrow scrolls, in heights of the box.
const ALIGNED_KEYS = { p: "toParting", a: "toActions", e: "toNextCall", s: "toggleStart", w: "written", h: "help", "?": "help" };
const SCROLL_KEYS = { arrowdown: ROW_SCROLL, arrowup: -ROW_SCROLL, pagedown: 0.9, pageup: -0.9 };

function turnsOf(html) {
  const drawn = element("template", { innerHTML: html }).content;
  return new Map([...drawn.querySelectorAll(".tj-message")].map((turn) => [indexOf(turn), turn]));
}

// A long pair comes a page at a time. `askFor` has the server send the page with a row.
class Aligned {
  constructor(box, askFor) {
    Object.assign(this, { box, askFor, rows: [], cells: [[], []] });
  }

  show(pair) {
    const isSamePair = pair.key === this.pair?.key;
    if (isSamePair && pair.first === this.pair.first) return;
    const { transcripts, names, rows, first, total, shared } = (this.pair = pair);
    const turns = transcripts.map(turnsOf);
    Object.assign(this, { cells: [[], []], current: null });
    this.rows = rows.map(([before, after, kind]) => {
      const cells = [before, after].map((message, side) => this.cell(turns[side].get(message), side, names[side]));
      return element("div", { className: `tj-aligned-row ${kind}` }, ...cells);
    });
    const same = this.rows.slice(0, Math.max(0, shared - first));
    const summary = element("summary", {}, `${shared === total ? "All the same" : "The same start"}: ${counted(shared, "turn")}`);
    this.start = element("details", { className: "tj-same-start", open: same.length === rows.length, hidden: !same.length }, summary, ...same);
    const next = first + rows.length;
    const earlier = first === shared ? `The same start: ${counted(first, "turn")}` : `Show earlier turns: ${first.toLocaleString("en")} are above`;
    this.box.replaceChildren(
      first ? this.pageButton(earlier, first - 1) : "",
      this.start,
      ...this.rows.slice(same.length),
      next < total ? this.pageButton(`Show later turns: ${(total - next).toLocaleString("en")} are left`, next) : element("div", { className: "tj-end" }, "End of both"),
    );
    this.box.classList.toggle("paged", rows.length < total);
    window.tracejuryTranscript?.draw();
    Object.assign(this.box, { scrollTop: 0, ariaBusy: null });
    if (isSamePair) this.goTo(this.rows[this.wanted - first]);
  }

  pageButton(label, row) {
    return element("button", { type: "button", className: "tj-other-page", onclick: () => this.goToRow(row) }, label);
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

  goToRow(position) {
    if (!Number.isInteger(position) || position >= this.pair.total) return;
    const row = this.rows[position - this.pair.first];
    if (row) return this.goTo(row);
    this.wanted = position;
    this.box.ariaBusy = "true";
    this.askFor({ key: this.pair.key, row: position });
  }

  toParting() {
    this.goToRow(this.pair.shared);
  }

  toActions() {
    this.goToRow(this.pair.actions);
  }

  toNextCall() {
    const { calls, first } = this.pair;
    const current = first + this.rows.indexOf(this.current);
    this.goToRow(calls.find((position) => position > current) ?? calls[0]);
  }

  toggleStart() {
    if (this.start.hidden && this.pair.shared) return this.goToRow(0);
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
    this.aligned = new Aligned(this.parts.rows, (asked) => this.tell("row", asked));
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
    if (action in this) this[action](event);
    else if (!this.parts.rows.hidden) this.aligned[action]();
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
