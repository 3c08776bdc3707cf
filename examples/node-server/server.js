// An HTTP server with a big, bounded cache and a small leak. It sends itself three rounds of
// requests, and writes 1.heapsnapshot, 2.heapsnapshot and 3.heapsnapshot in the current folder.
'use strict';

const { EventEmitter, once } = require('node:events');
const http = require('node:http');
const v8 = require('node:v8');

const CACHED_PAGES = 2000;
const settings = new EventEmitter().setMaxListeners(0);
const pages = new Map();

function render(url) {
  if (!pages.has(url)) pages.set(url, Buffer.alloc(20000, url).toString());
  if (pages.size > CACHED_PAGES) pages.delete(pages.keys().next().value);
  return pages.get(url);
}

function watch(request, response) {
  settings.on('change', function notify() {
    response.write(`changed since ${request.url}`);
  });
  response.end('watching');
}

const server = http.createServer((request, response) =>
  request.url.startsWith('/watch') ? watch(request, response) : response.end(render(request.url)),
);

async function get(path) {
  const request = http.get({ host: '127.0.0.1', port: server.address().port, path });
  const [response] = await once(request, 'response');
  await once(response.resume(), 'end');
}

server.listen(0, '127.0.0.1', async () => {
  for (const round of [1, 2, 3]) {
    for (let i = 0; i < 2500; i++) await get(i % 25 ? `/page/${round}/${i}` : `/watch/${i}`);
    v8.writeHeapSnapshot(`${round}.heapsnapshot`);
  }
  server.close();
});
