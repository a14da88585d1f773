// The server closes a revoked tab's socket. This also takes what it was showing off the screen.
window.tracejurySignedIn ??= setInterval(async () => {
  const response = await fetch("/api/v1/me").catch(() => null);
  if (response?.status === 401) location.reload();
}, 3000);
