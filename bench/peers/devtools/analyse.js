// Runs Chrome DevTools' engine on a snapshot, on two threads as DevTools does.
//
//   node analyse.js FILE          prints the total and the classes as JSON
//   node analyse.js FILE nodes    adds [id, shallow, retained, dominator, distance] for each node
import { createReadStream } from 'node:fs';
import { MessageChannel, Worker, isMainThread, workerData } from 'node:worker_threads';

// The engine is written for browsers newer than Debian's Node.
Array.prototype.toSorted ??= function toSorted(compare) {
  return [...this].sort(compare);
};
Promise.withResolvers ??= () => {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};
const { HeapSnapshotLoader, SecondaryInitManager } = await import('./engine.js');

/** @param {string} path */
async function load(path) {
  const { port1, port2 } = new MessageChannel();
  new Worker(new URL(import.meta.url), { workerData: port2, transferList: [port2] });
  const loader = new HeapSnapshotLoader({ sendEvent() {} });
  for await (const chunk of createReadStream(path, { encoding: 'utf8', highWaterMark: 1 << 20 })) {
    loader.write(chunk);
  }
  loader.close();
  return loader.buildSnapshot(port1);
}

function describeNodes(snapshot) {
  const nodeAt = (ordinal) => snapshot.createNode(ordinal * snapshot.nodeFieldCount);
  return Array.from({ length: snapshot.nodeCount }, (_, ordinal) => {
    const node = nodeAt(ordinal);
    const dominator = nodeAt(snapshot.dominatorsTree[ordinal]);
    return [node.id(), node.selfSize(), node.retainedSize(), dominator.id(), node.distance()];
  });
}

if (isMainThread) {
  const [path, wanted] = process.argv.slice(2);
  const snapshot = await load(path);
  const classes = Object.values(snapshot.getAggregatesByClassKey(false, 'all')).map(
    ({ name, count, self, maxRet }) => ({ name, count, shallow: self, retained: maxRet }),
  );
  const nodes = wanted === 'nodes' ? describeNodes(snapshot) : undefined;
  process.stdout.write(JSON.stringify({ total: snapshot.totalSize, classes, nodes }), () =>
    process.exit(0),
  );
} else {
  new SecondaryInitManager(workerData);
}
