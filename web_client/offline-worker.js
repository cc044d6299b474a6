// Answers with the files that offline.js kept, and only when the server or its proxy cannot.

addEventListener("fetch", (event) => {
  const answer = async () => {
    const response = await fetch(event.request).catch(() => Response.error());
    const isDown = response.type === "error" || response.status >= 500;
    return (isDown && (await caches.match(event.request, { ignoreSearch: true }))) || response;
  };
  if (event.request.mode === "navigate" || /\.(js|css|svg)$/.test(event.request.url)) event.respondWith(answer());
});
