// What stands beside a transcript on a trace's page, at the desk and under To settle: its outline and its notes.

const isAboutNote = ({ type }) => type.endsWith("note");

// The server's notes, with what this tab has sent that they do not show yet.
function standingNotes({ notes, known, key }, events, reviewer) {
  const standing = new Map(notes.map((note) => [note.id, { ...note }]));
  for (const event of events.filter(({ id, item }) => item === key && !known.includes(id))) {
    if (event.type === "note") standing.set(event.id, { id: event.id, reviewer: event.reviewer, text: event.text, message: event.message });
    const note = standing.get(event.note_id);
    const changes = { edit_note: { text: event.text, withdrawn: false }, withdraw_note: { withdrawn: true }, pin_note: { pinned: true }, unpin_note: { pinned: false } };
    if (note) Object.assign(note, changes[event.type]);
  }
  return [...standing.values()].map((note) => ({ ...note, isOwn: note.reviewer === reviewer }));
}

class Reader {
  // A `page` has the composer always open. Elsewhere it shows only while a note is being written.
  constructor(host, { root, outbox, reviewer, restore, limits, isPage = false, scrollTo }) {
    Object.assign(this, { outbox, reviewer, isPage, draft: {} });
    host.replaceChildren(root.parentElement.querySelector("[data-reader]").content.cloneNode(true));
    host.classList.add("tj-reader");
    this.own = Object.fromEntries([...host.querySelectorAll("[data-own]")].map((part) => [part.dataset.own, part]));
    this.outline = new Outline(this.own, scrollTo);
    this.sent = (outbox.noteEvents ??= {})[restore] ??= outbox.pending().filter(isAboutNote);
    this.pointer = element("button", { type: "button", className: "tj-pointer tj-note-button", tabIndex: -1, onclick: () => this.note(this.pointer.closest("[data-message]")) }, "Note");
    this.listeners = new AbortController();
    const on = (target, type, handle) => target.addEventListener(type, handle, { signal: this.listeners.signal });
    const { text } = this.own;
    text.maxLength = limits.note;
    on(text, "input", () => this.keep({ ...this.draft, text: text.value.toWellFormed() }));
    on(text, "keydown", (event) => this.onKey(event));
    on(text, "blur", ({ relatedTarget }) => !text.value && !host.contains(relatedTarget) && document.hasFocus() && this.keep({}));
    on(host, "click", ({ target, detail }) => {
      const button = target.closest("[data-do]");
      if (detail && target.closest("button, summary")) document.activeElement.blur(); // Or Enter would press it again.
      if (button) this[button.dataset.do](button.note);
    });
    on(document, "pointerover", ({ target }) => this.offerNote(this.messageAt(target)));
    on(document, "click", ({ target }) => this.messageAt(target) && this.outline.choose(this.messageAt(target)));
    on(outbox, "change", () => this.onSent());
    on(window, "tracejury:written", () => this.drawStatus());
  }

  messageAt(target) {
    return this.transcripts?.some((part) => part.contains(target)) ? target.closest("[data-message]") : null;
  }

  // One button moves to the message under the pointer, because a trace can have thousands.
  offerNote(message) {
    if (message && this.pointer.closest("[data-message]") !== message) message.querySelector(".tj-speaker").append(this.pointer);
  }

  // What was typed about the trace before is saved with that trace.
  show(about) {
    if (about?.key !== this.about?.key) {
      this.leave();
      this.about = about;
      this.said = "";
      this.draft = JSON.parse((about && this.outbox.draft(this.draftName)) ?? "{}");
      this.own.text.value = this.draft.text ?? "";
    }
    this.about = about;
  }

  attach(transcripts) {
    window.tracejuryTranscript?.draw();
    this.transcripts = transcripts;
    this.draw();
  }

  leave() {
    if (this.about && this.draft.text?.trim()) this.save();
    this.own.text.blur();
  }

  close() {
    this.leave();
    this.listeners.abort();
  }

  get draftName() {
    return `note:${this.reviewer}:${this.about.key}`;
  }

  get notes() {
    const refused = new Set(this.outbox.refused().map(({ id }) => id));
    this.sent.filter(({ id }) => refused.has(id)).forEach((event) => (event.isRefused = true)); // It stays so once dismissed.
    return this.about ? standingNotes(this.about, this.sent.filter(({ isRefused }) => !isRefused), this.reviewer) : [];
  }

  onSent() {
    if (!this.outbox.refused().some(isAboutNote)) return this.drawStatus();
    this.said = "";
    this.draw();
  }

  onKey(event) {
    if (event.isComposing) return;
    if (event.key === "Escape") this.own.text.blur();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    this.save();
  }

  // A draft has a text, and the `note_id` that it edits or the `message` that it is about, in its `revision`.
  keep(draft) {
    this.draft = draft;
    this.drawStatus();
    if (this.about) this.outbox.draft(this.draftName, draft.text ? JSON.stringify(draft) : "");
  }

  compose(draft) {
    this.own.text.value = draft.text ?? "";
    this.keep({ ...draft, isOpen: true });
    this.own.text.focus();
  }

  note(message) {
    if (!this.about) return;
    if (message) this.outline.choose(message);
    // Text that waits in the box keeps its place, unless another is asked for.
    const place = message && !this.draft.note_id ? { message: indexOf(message), revision: this.about.subject.revision } : {};
    this.compose({ ...(this.draft.text ? this.draft : {}), ...place });
  }

  wholeTrace() {
    this.compose({ text: this.draft.text });
  }

  edit({ id, text }) {
    if (this.draft.note_id === id) return this.own.text.focus();
    this.leave();
    this.compose({ note_id: id, text });
  }

  cancel() {
    this.own.text.value = "";
    this.keep({});
  }

  save() {
    const { text, note_id, message, revision } = this.draft;
    if (!text?.trim()) return this.own.text.blur();
    const isSame = note_id && this.notes.find(({ id }) => id === note_id)?.text === text.trim();
    if (!isSame && !this.send({ type: note_id ? "edit_note" : "note", note_id, text: text.trim(), message }, revision)) return;
    this.cancel();
    this.own.text.blur();
  }

  withdraw({ id }) {
    this.send({ type: "withdraw_note", note_id: id });
  }

  restore({ id, text }) {
    this.send({ type: "edit_note", note_id: id, text });
  }

  pin({ id }) {
    this.send({ type: "pin_note", note_id: id });
  }

  unpin({ id }) {
    this.send({ type: "unpin_note", note_id: id });
  }

  // Returns whether the browser has it.
  send(fields, revision = this.about.subject.revision) {
    const { subject, key: item } = this.about;
    try {
      this.sent.push(this.outbox.add({ ...fields, reviewer: this.reviewer, item, subject: { ...subject, revision } }));
    } catch (error) {
      this.own.status.textContent = `Not saved: this browser would not store it (${error.message}). Allow site data, and try again.`;
      return false;
    }
    this.said = "Saved";
    this.draw();
    return true;
  }

  written() {
    window.tracejuryTranscript.toggleWritten();
  }

  toggleOutline() {
    this.own.outline.open = !this.own.outline.open;
  }

  pointAt({ message }) {
    const found = this.outline.messages.find((each) => indexOf(each) === message);
    if (!found) return false;
    this.outline.choose(found);
    this.outline.scrollTo(found.closest(".tj-call") ?? found);
    return true;
  }

  draw() {
    const { notes, transcripts = [] } = this;
    const find = (selector) => transcripts.flatMap((part) => [...part.querySelectorAll(selector)]);
    find(".tj-noted").forEach((old) => old.remove());
    for (const note of notes.filter(({ message, withdrawn }) => Number.isInteger(message) && !withdrawn)) {
      const beside = element("div", { className: "tj-noted" }, element("bdi", { className: "tj-muted" }, note.reviewer), element("div", { className: "tj-note-text", dir: "auto" }, note.text));
      find(`[data-message="${note.message}"]`)[0]?.append(beside);
    }
    this.own.list.replaceChildren(...notes.map((note) => this.noteLine(note)));
    this.own.list.tabIndex = notes.length ? 0 : -1;
    this.own.list.scrollTop = this.own.list.scrollHeight;
    this.outline.read(transcripts);
    this.drawStatus();
  }

  noteLine(note) {
    const button = (label, action) => {
      const made = element("button", { type: "button", className: "tj-pointer", note }, label);
      made.dataset.do = action;
      return made;
    };
    const actions = note.withdrawn ? [button("Put back", "restore")] : [button("Edit", "edit"), button("Withdraw", "withdraw")];
    const pinning = note.pinned ? button("Unpin", "unpin") : button("Pin to report", "pin");
    const about = element(
      "div",
      { className: "tj-row" },
      Number.isInteger(note.message) ? button(`#${note.message + 1}`, "pointAt") : "",
      element("bdi", { className: "tj-muted", title: note.time ?? "" }, note.withdrawn ? "Withdrawn" : note.reviewer),
      Number.isInteger(note.elsewhere) ? element("span", { className: "tj-muted" }, `on #${note.elsewhere + 1} of another revision`) : "",
      note.pinned && !note.withdrawn ? element("span", { className: "tj-tag" }, "In the report") : "",
      element("span", { className: "tj-spacer" }),
      this.about.can_pin && !note.withdrawn ? pinning : "",
      ...(note.isOwn ? actions : []),
    );
    return element("div", { className: "tj-own-note" }, element(note.withdrawn ? "s" : "div", { className: "tj-note-text", dir: "auto" }, note.text), about);
  }

  drawStatus() {
    const { own, draft, outbox } = this;
    const unsent = outbox.pending().filter(isAboutNote).length;
    const isOnMessage = Number.isInteger(draft.message);
    own.composer.hidden = !(this.isPage || draft.isOpen);
    own.noteButton.hidden = this.isPage;
    own.about.hidden = !(isOnMessage || draft.note_id);
    own.target.textContent = draft.note_id ? "Editing your note" : isOnMessage ? `On message #${draft.message + 1}` : "";
    own.wholeTrace.hidden = !isOnMessage;
    own.cancel.hidden = !draft.note_id;
    own.text.placeholder = this.isPage && !draft.isOpen ? "What did you notice? Press N to write, or M for one message." : "What did you notice?";
    own.save.disabled = !draft.text?.trim();
    own.written.ariaPressed = document.documentElement.hasAttribute("data-as-written");
    const failed = unsent && outbox.failure ? describeFailure(outbox.failure, unsent, this.reviewer) : "";
    own.status.className = failed ? "tj-failed" : "tj-muted";
    own.status.textContent = failed || (unsent ? "Saving…" : draft.text ? "Shift+Enter starts a new line" : (this.said ?? ""));
  }
}
