// The server closes the socket of a tab that is no longer let in. This also clears its screen.
window.tracejurySignedIn ??= setInterval(async () => {
  const response = await fetch("/api/v1/me").catch(() => null);
  if (response?.status === 401) location.reload();
}, 3000);
