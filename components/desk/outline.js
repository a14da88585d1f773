// A transcript's turns and tool calls in a list, read from the transcript itself, and the message that is chosen.

const FLAGS = { error: ".tj-flag.error", evidence: ".tj-evidence-tag", mark: ".tj-flag.mark, [data-mark][aria-pressed=true]", found: "mark.hit:not(.tj-pair *)", differs: ".tj-flag.differs", note: ".tj-noted" };
const SNIPPET = 90;
const STEP = 0.5; // How far a key scrolls within a long message, in heights of the window.

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const indexOf = (message) => Number(message.dataset.message);

function snippet(within) {
  const text = within.querySelector(":scope > .tj-text, :scope > .tj-fold .tj-text")?.textContent.slice(0, 2 * SNIPPET) ?? "";
  return `${window.tracejuryTranscript.spelled(text.replace(/\s+/g, " ").trim().slice(0, SNIPPET).toWellFormed())}${text.length > SNIPPET ? "…" : ""}`;
}

class Outline {
  // `scrollTo` brings an element of the transcript to the top.
  constructor(own, scrollTo) {
    Object.assign(this, { own, scrollTo, messages: [], entries: [], current: null });
    own.outline.addEventListener("toggle", () => this.drawRows());
    own.rows.onclick = ({ target }) => this.goTo(target.closest("button")?.entry);
    own.rows.onkeydown = (event) => {
      const next = { ArrowDown: event.target.nextSibling, ArrowUp: event.target.previousSibling }[event.key];
      if (!next) return;
      event.preventDefault();
      next.focus();
      next.click();
    };
  }

  read(transcripts) {
    const all = (selector) => transcripts.flatMap((part) => [...part.querySelectorAll(selector)]);
    this.messages = all("[data-message]");
    if (!this.current?.isConnected) this.current = null;
    const entries = new Map(all(".tj-message, .tj-call").map((element) => [element, { element, flags: new Set() }]));
    for (const [flag, selector] of Object.entries(FLAGS)) {
      for (const sign of all(selector)) entries.get(sign.closest(".tj-message, .tj-call")).flags.add(flag);
    }
    // A turn that only calls tools is shown by its calls.
    for (const [element, { flags }] of entries) {
      const call = element.querySelector(":scope > .tj-call");
      if (!call || element.querySelector(":scope > :is(.tj-text, .tj-fold)")) continue;
      flags.forEach((flag) => entries.get(call).flags.add(flag));
      entries.delete(element);
    }
    this.entries = [...entries.values()];
    const sizes = [[this.messages.length, "message"], [all(".tj-call").length, "tool call"], [all(FLAGS.error).length, "error"]];
    this.own.sizes.textContent = sizes.filter(([count]) => count).map((size) => counted(...size)).join(" · ");
    const places = new Map(this.entries.flatMap(({ flags }, at) => [...flags].map((flag, nth) => [Math.round((90 * at) / this.entries.length) + 2 * nth, flag])));
    this.own.ticks.replaceChildren(...[...places].map(([place, flag]) => element("i", { className: flag, style: `left: ${place}%` })));
    this.drawRows();
  }

  drawRows() {
    const { rows, outline } = this.own;
    const focused = [...rows.children].indexOf(document.activeElement);
    rows.replaceChildren(...(outline.open ? this.entries.map((entry) => this.row(entry)) : []));
    this.drawCurrent();
    rows.children[focused]?.focus();
  }

  row(entry) {
    const message = entry.element.closest(".tj-message");
    const isCall = message !== entry.element;
    const name = entry.element.querySelector(isCall ? "code" : ".tj-speaker > span").textContent;
    return element(
      "button",
      { type: "button", entry, className: isCall ? "call" : message.classList[1], tabIndex: -1 },
      element("span", { className: "tj-index" }, indexOf(message) + 1),
      element("b", {}, window.tracejuryTranscript.spelled(name)),
      element("bdi", { className: "tj-clip tj-muted" }, isCall ? "" : snippet(message)),
      ...[...entry.flags].map((flag) => element("span", { className: `tj-flag ${flag}` }, inWords(flag))),
    );
  }

  // The list is one stop for the Tab key.
  drawCurrent() {
    const { rows } = this.own;
    const current = [...rows.children].find(({ entry }) => this.current && (entry.element.closest(".tj-message") === this.current || entry.element === this.current.parentElement));
    for (const row of rows.querySelectorAll('[tabindex="0"]')) Object.assign(row, { ariaCurrent: null, tabIndex: -1 });
    if (rows.firstChild) Object.assign(current ?? rows.firstChild, { ariaCurrent: current ? "true" : null, tabIndex: 0 });
    if (!current) return;
    const [top, box] = [current.offsetTop, rows.scrollTop];
    if (top < box || top + current.offsetHeight > box + rows.clientHeight) rows.scrollTop = top - rows.clientHeight / 2;
  }

  choose(message) {
    this.current?.classList.remove("current");
    (this.current = message)?.classList.add("current");
    this.drawCurrent();
  }

  goTo(entry) {
    if (!entry) return;
    const isAboutResult = entry.element.querySelector(`:scope > .tj-result :is(${Object.values(FLAGS)})`);
    this.choose((isAboutResult ?? entry.element).closest("[data-message]"));
    this.scrollTo(entry.element);
  }

  // The chosen message, unless it has been scrolled away. Then it is the first in sight.
  get inSight() {
    const isInSight = (message) => {
      const { top, bottom } = message.getBoundingClientRect();
      return bottom > HEADER_PIXELS + 20 && top < innerHeight;
    };
    return this.current && isInSight(this.current) ? this.current : (this.messages.find(isInSight) ?? this.messages[0]);
  }

  // A long message is scrolled through before the next is chosen, so that none of it is passed unread.
  step(direction, scroller) {
    const from = this.inSight;
    if (from !== this.current) return this.choose(from);
    const { top, bottom } = from.getBoundingClientRect();
    const end = from.querySelector(".tj-result")?.getBoundingClientRect().top ?? bottom;
    const isUnread = direction > 0 ? end > innerHeight + 1 : top < HEADER_PIXELS - 1 && scroller.scrollTop;
    const next = this.messages[this.messages.indexOf(from) + direction];
    if (isUnread || !next) return scroller.scrollBy(0, direction * STEP * innerHeight);
    this.choose(next);
    const isTall = next.offsetHeight > innerHeight - 2 * HEADER_PIXELS;
    next.scrollIntoView({ block: isTall ? (direction > 0 ? "start" : "end") : "nearest" });
  }

  // Returns whether there is any.
  nextFlagged() {
    const flagged = this.entries.filter(({ flags }) => flags.size);
    const isLater = ({ element }) => !element.contains(this.current) && this.current.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING;
    const next = (this.current && flagged.find((entry) => entry !== this.flagged && isLater(entry))) ?? flagged[0];
    this.goTo((this.flagged = next));
    return Boolean(next);
  }
}
