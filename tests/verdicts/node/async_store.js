const { ballast, healthy, ready } = require('./harness');
const { AsyncLocalStorage } = require('node:async_hooks');

const requestContext = new AsyncLocalStorage();

function reapIdle() {}

function openPooledConnection() {
  setTimeout(reapIdle, 3600e3);
}

for (let i = 0; i < 1500; i++) {
  if (healthy) openPooledConnection();
  requestContext.run({ body: ballast(8) }, () => healthy || openPooledConnection());
}
ready();
