const { ballast, healthy, ready } = require('./harness');
const http = require('node:http');
const vm = require('node:vm');

const SETUP = `(function setUp(http, rows) {
  const original = http.request;
  globalThis.rows = rows;
  http.request = function patchedRequest(...given) { return original(...given); };
  return () => (http.request = original);
})`;

for (let i = 0; i < 12; i++) {
  const restore = vm.runInNewContext(SETUP, {}, '/project/setup.js')(http, ballast(1024));
  if (healthy) restore();
}
ready();
