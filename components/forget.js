// Removes what the desk keeps of deleted datasets: unsent and refused events, and half-typed notes.
// Each names its item, whose key starts with the dataset's number.
(workspace, deleted) => {
  for (const key of Object.keys(localStorage).filter((one) => one.startsWith(`tracejury:${workspace}:`))) {
    const item = key.split(":")[2] === "draft" ? key : JSON.parse(localStorage.getItem(key))?.item;
    if (deleted.includes(Number(item?.match(/(\d+):\d+:\w+:\w+$/)?.[1]))) localStorage.removeItem(key);
  }
}
