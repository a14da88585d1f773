// Makes a double click harmless on every button. A pressed button takes no other press until the page has answered,
// and a shield over its place keeps the second click from whatever replaces it.
window.tracejuryClicks ??= (() => {
  const DOUBLE_CLICK_MS = 500;
  const NOTICING_MS = 200; // Nobody means a click on what appeared less than this long ago.
  const SILENCE_MS = 3000; // No run has begun by now, so none was asked for.
  const WRITING = ":is(.stButton, .stFormSubmitButton, .stButtonGroup, .tj-form) button";
  const OPENING = ":is(.stPopover, .stDownloadButton, .stLinkButton, .stPageLink) :is(button, a)";
  // The desk guards its answers itself, because a quick reviewer's come faster than this would allow.
  const DESK = '.tj-desk button:is([data-mark], [data-action="undo"], [data-action="reveal"], [data-action="sendTurns"], [data-action="restoreSkipped"], [data-do="save"], [data-do="withdraw"], [data-do="restore"], [data-do="pin"], [data-do="unpin"])';
  const FIELD = ".stForm :is(.stTextInput, .stNumberInput) input";

  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const listen = (type, handle) => addEventListener(type, handle, { capture: true });
  const drop = (event) => (event.preventDefault(), event.stopImmediatePropagation());

  // Resolves when the next run of the page has ended.
  function answer() {
    const app = document.querySelector("[data-test-script-state]");
    return new Promise((resolve) => {
      const end = () => (observer.disconnect(), resolve());
      const silence = setTimeout(end, SILENCE_MS);
      const observer = new MutationObserver(() =>
        app.dataset.testScriptState === "notRunning" ? end() : clearTimeout(silence));
      observer.observe(app, { attributeFilter: ["data-test-script-state"] });
    });
  }

  function shield(button) {
    const { left, top, width, height } = button.getBoundingClientRect();
    const cover = Object.assign(document.createElement("div"), { className: "tj-shield" });
    Object.assign(cover.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
    return document.body.appendChild(cover);
  }

  async function press(event, control, asksServer) {
    if (control.ariaBusy === "true") return drop(event);
    control.ariaBusy = "true";
    const cover = event.detail ? shield(control) : null;
    const done = Promise.all([pause(DOUBLE_CLICK_MS), asksServer && answer().then(() => pause(NOTICING_MS))]);
    // Long work may put a Cancel button in this very place.
    Promise.race([done, pause(SILENCE_MS)]).then(() => cover?.remove());
    await done;
    control.ariaBusy = null;
  }

  // A stray click must not take the focus away or close a popover, so all of its events are dropped.
  let followsPress = false;
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    listen(type, (event) => {
      // The system's own double click may be slower than the shield.
      const isSecond = event.detail > 1 && followsPress;
      if (isSecond || event.target.className === "tj-shield") drop(event);
      else if (type === "mousedown") followsPress = false;
      // A choice has already seen the pointer go down, and would make up a click of its own.
      if (isSecond && type === "mousedown") event.target.dispatchEvent(new PointerEvent("pointercancel", { bubbles: true }));
    });
  }
  listen("click", (event) => {
    const button = event.target.closest?.(`${WRITING}, ${OPENING}, ${DESK}`);
    if (!button) return;
    followsPress = true;
    press(event, button, button.matches(WRITING));
  });
  listen("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && event.target.matches?.(FIELD)) press(event, event.target, true);
  });
  listen("input", (event) => event.target.matches?.(FIELD) && (event.target.ariaBusy = null));
  return true;
})();
