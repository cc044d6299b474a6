// While an interview runs, the browser keeps the page's own files, so that it can be reloaded with the server down.
// A browser may forbid that, as Chrome does under a self-signed certificate. The reload then waits for the server.

const CACHE = `harken ${location.pathname}`;
const WORKER = new URL("offline-worker.js", import.meta.url).href;

let lastChange = Promise.resolve();
const inTurn = (change) => (lastChange = lastChange.then(change).catch(() => {}));

export function keepPage() {
  inTurn(async () => {
    const loaded = performance.getEntriesByType("resource").map(({ name }) => name);
    const files = new Set(loaded.filter((name) => /\.(js|css|svg)$/.test(name)));
    await (await caches.open(CACHE)).addAll([location.pathname, ...files]);
    await navigator.serviceWorker.register(WORKER);
  });
}

export function dropPage() {
  inTurn(async () => {
    await caches.delete(CACHE);
    const registration = await navigator.serviceWorker.getRegistration();
    // Another program on this origin may have one of its own.
    if (registration?.scope === new URL(".", WORKER).href) await registration.unregister();
  });
}
