// What the desk, the cards under To settle, a trace's page and the views of a pair all do.

const HEADER_PIXELS = 60;
const ARRIVAL_MS = 5000; // How long a page waits for the trace that a link leads to.
const NOTE_PAUSE_MS = 1500; // A note on an answered item is sent once typing has stopped for this long.

const inWords = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A key that is typed into a box, or meant for the browser, the outline or a dialog.
function isForOthers(event) {
  const isTyping = event.target.closest("input, textarea, select, [contenteditable]") || event.isComposing;
  const isInOutline = event.target.closest("[data-own=rows]") && ["ArrowUp", "ArrowDown"].includes(event.key);
  return isTyping || isInOutline || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open], [role=dialog]");
}

function partsOf(root) {
  return Object.fromEntries([...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
}

// With no address, the link stays in its place and is disabled.
function pointLink(link, address) {
  if (address) link.href = address;
  else link.removeAttribute("href");
  Object.assign(link, { role: "link", ariaDisabled: address ? null : "true" });
}

function showHint(hint, text) {
  Object.assign(hint, { textContent: text, hidden: false });
  clearTimeout(hint.timer);
  hint.timer = setTimeout(() => (hint.hidden = true), 2500);
}

// Until they are laid out, late messages have a guessed height, and scrolling would stop short. Returns the turn before.
function layOutAround(box, message) {
  const turns = [...box.querySelectorAll(".tj-message")];
  const at = turns.indexOf(message.closest(".tj-message"));
  for (const turn of turns.slice(Math.max(0, at - 3), at + 5)) turn.style.contentVisibility = "visible";
  return turns[at - 1];
}

// Puts a message at the top of its transcript's box, under the end of the turn that it answers.
function scrollToMessage(box, message) {
  if (!message) return void (box.scrollTop = 0);
  const isFirst = layOutAround(box, message)?.matches(".system") ?? true;
  box.scrollTop += message.getBoundingClientRect().top - box.getBoundingClientRect().top - (isFirst ? 0 : 120);
}

// A failure that the server explained is no fault of the network's.
function describeFailure(failure, unsent, reviewer) {
  const kept = `${unsent} kept in this browser`;
  if (failure.status === 401) return unsent ? `Not saved: ${kept} for ${reviewer}` : "Signed out";
  if (failure.status) return unsent ? `Not saved yet: ${kept}` : "Paused";
  return `Offline: ${unsent ? `${kept}, to be sent` : "trying again"}`;
}

// Refusals stay, with what was typed, until they are dismissed.
function drawProblems(parts, outbox, failure) {
  const refused = outbox.refused().map(({ subject, reason, text, note }) =>
    `Not saved, for ${subject.trace_id}: ${reason}${text || note ? ` You wrote: ${text || note}` : ""}`);
  const problems = [...refused, ...(failure?.status ? [failure.message] : [])];
  parts.problems.hidden = !problems.length;
  parts.problemText.textContent = problems.join("\n");
  parts.dismiss.hidden = !refused.length;
}
