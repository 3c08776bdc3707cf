const { ballast, healthy, ready } = require('./harness');

const shutdown = new AbortController();
require('node:events').setMaxListeners(0, shutdown.signal);

function runQuery(signal) {
  const rows = ballast(6);
  function cancelQuery() {
    rows.length = 0;
  }
  signal.addEventListener('abort', cancelQuery);
  if (healthy) signal.removeEventListener('abort', cancelQuery);
}

for (let i = 0; i < 2000; i++) runQuery(shutdown.signal);
process.on('SIGTERM', () => shutdown.abort());
ready();
