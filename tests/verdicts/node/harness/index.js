// What every Node case shares. Its arguments are the snapshot to write, and perhaps `healthy`.
'use strict';

const v8 = require('node:v8');

exports.healthy = process.argv[3] === 'healthy';

// About `kib` KiB, which no other call shares.
exports.ballast = (kib) => new Array(kib * 128).fill(0.5);

// Writes the snapshot once the stack is empty, and waits to be ended.
exports.ready = () =>
  setImmediate(() => {
    v8.writeHeapSnapshot(process.argv[2]);
    console.log('READY');
    process.stdin.once('data', (line) => require('./let_go')(`${line}`.trim().split(' ').slice(2)));
  });
