const { healthy } = require('./harness');
const fs = require('node:fs');
const { Session } = require('node:inspector');

const session = new Session();
const file = fs.openSync(process.argv[2], 'w');
session.connect();
session.on('HeapProfiler.addHeapSnapshotChunk', ({ params }) => fs.writeSync(file, params.chunk));
session.post('HeapProfiler.startTrackingHeapObjects', { trackAllocations: true });

class Order {
  constructor() {
    this.lines = new Array(500).fill(0.5);
  }
}

globalThis.orders = new Map();
for (let i = 0; i < 3000; i++) globalThis.orders.set(healthy ? i % 10 : i, new Order());
setImmediate(() =>
  session.post('HeapProfiler.stopTrackingHeapObjects', () => console.log('READY')),
);
