// node scopes.js OUT [timeline]: variables of blocks, a worker, and objects made in known places.
const [out, timeline] = process.argv.slice(2);
class Marked { constructor() { this.lines = new Array(500).fill(0.5); } }
class InBlock {} class InLoop {} class InCatch {} class AfterNumber {}
function makeOrders() { for (let i = 0; i < 1000; i++) orders.push(new Marked()); }
globalThis.orders = [];
globalThis.kept = [];
if (out) {
  const first = {}, inBlock = new InBlock(), last = {};
  kept.push(() => [first, inBlock, last]);
}
for (let inLoop = new InLoop(); kept.length < 2;) kept.push(() => inLoop);
try { throw new InCatch(); } catch (inCatch) { kept.push(() => inCatch); }
{
  let count = 3, afterNumber = new AfterNumber();
  kept.push(() => [count++, afterNumber]);
}
if (timeline) {
  const fs = require('fs'), file = fs.openSync(out, 'w'), session = new (require('inspector').Session)();
  session.connect();
  session.on('HeapProfiler.addHeapSnapshotChunk', message => fs.writeSync(file, message.params.chunk));
  session.post('HeapProfiler.startTrackingHeapObjects', {trackAllocations: true});
  makeOrders();
  session.post('HeapProfiler.stopTrackingHeapObjects');
} else {
  const {Worker} = require('worker_threads');
  new Worker('setInterval(() => {}, 1000)', {eval: true}).on('online', () => {
    require('v8').writeHeapSnapshot(out);
    process.exit();
  });
}
/* global orders, kept */
