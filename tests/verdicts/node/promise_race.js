const { ballast, healthy, ready } = require('./harness');

const shutdown = new Promise(() => {});

async function poll() {
  const job = Promise.resolve({ payload: ballast(4) });
  return Promise.race([job, healthy ? new Promise(() => {}) : shutdown]);
}

process.on('SIGTERM', poll);
(async () => {
  for (let i = 0; i < 3000; i++) await poll();
  ready();
})();
