import harness from './harness/index.js';

const cache = new Map();

function put(key) {
  cache.set(harness.healthy ? key % 10 : key, harness.ballast(4));
}

process.on('SIGTERM', put);
for (let i = 0; i < 3000; i++) put(i);
harness.ready();
