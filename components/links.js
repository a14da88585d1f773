// A plain link would load the whole app again. Streamlit follows the browser's history, so this
// keeps the tab's connection, and makes one history entry where st.switch_page makes two.
window.tracejuryLinks ??= !document.addEventListener("click", (event) => {
  const link = event.target.closest(':is(.stHtml, .tj-desk) a[href^="/"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState({}, "", link.href);
  dispatchEvent(new PopStateEvent("popstate"));
  document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
});
