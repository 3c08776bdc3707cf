// Builds a heap that has very many of something that is usually rare, and writes its snapshot.
//
//     node odd-shapes.js SHAPE COUNT OUT.heapsnapshot
//
// Each shape hangs from globalThis.KEPT.
"use strict";

const EventEmitter = require("node:events");
const v8 = require("node:v8");

const kept = (globalThis.KEPT = []);

class Node {
  a = null;
  b = null;
}

function keep(value) {
  kept.push(value);
  return value;
}

const SHAPES = {
  classes(count) {
    for (let i = 0; i < count; i++) keep(new ((0, eval)(`(class C${i} { p${i} = {} })`))());
  },

  // Hardly two objects have the same hidden class.
  hiddenClasses(count) {
    for (let i = 0; i < count; i++) keep({ [`a${i >> 1}`]: {}, [`b${i % 97}`]: "x" });
  },

  dictionary(count) {
    const users = keep({});
    for (let i = 0; i < count; i++) users[`user-${i}`] = new Node();
  },

  // Each captures the one before.
  closures(count) {
    let last = () => 0;
    for (let i = 0; i < count; i++) {
      const before = last;
      const node = new Node();
      last = () => before() + node;
    }
    keep(last);
  },

  // Each waits for the one before.
  promises(count) {
    let promise = keep(new Promise(() => {}));
    for (let i = 0; i < count; i++) {
      const node = new Node();
      promise = promise.then(() => node);
    }
  },

  // Each value is the next key.
  weakChain(count) {
    const map = keep(new WeakMap());
    let key = keep(new Node());
    for (let i = 0; i < count; i++) map.set(key, (key = new Node()));
  },

  weakMap(count) {
    const map = keep(new WeakMap());
    for (let i = 0; i < count; i++) {
      const key = keep(new Node());
      keep(new WeakRef(key));
      map.set(key, new Node());
    }
  },

  // One string, joined from that many pieces.
  joined(count) {
    let text = "the start of a long string";
    for (let i = 0; i < count; i++) text += `piece number ${i}`;
    keep(text);
  },

  texts(count) {
    const byKey = keep({});
    for (let i = 0; i < count; i++) byKey[`key-${i}`] = JSON.stringify({ piece: i });
  },

  // No two have the same delay, so each has a list of its own.
  timers(count) {
    for (let i = 0; i < count; i++) {
      const node = new Node();
      setTimeout(() => node, 1e6 + i);
    }
  },

  emitters(count) {
    for (let i = 0; i < count; i++) {
      const emitter = keep(new EventEmitter());
      for (const node of Array.from({ length: 5 }, () => new Node())) emitter.on(`e${i}`, () => node);
    }
  },

  prototypes(count) {
    let object = {};
    for (let i = 0; i < count; i++) object = Object.create(object);
    keep(object);
  },

  // Objects in arrays in objects.
  nest(count) {
    let outer = keep({});
    for (let i = 0; i < count; i++) {
      const inner = {};
      outer[`k${i % 7}`] = [inner];
      outer = inner;
    }
    outer.last = Buffer.alloc(1 << 20);
  },

  // Its elements are the same thousand objects over and over.
  array(count) {
    const nodes = Array.from({ length: 1000 }, () => new Node());
    keep(Array.from({ length: count }, (_, i) => nodes[i % 1000]));
  },

  globals(count) {
    for (let i = 0; i < count; i++) globalThis[`g${i}`] = [new Node()];
  },
};

const [shape, count, out] = process.argv.slice(2);
if (!Object.hasOwn(SHAPES, shape) || !out) {
  console.error(`usage: odd-shapes.js ${Object.keys(SHAPES).join("|")} COUNT OUT.heapsnapshot`);
  process.exit(2);
}
SHAPES[shape](Number(count));
v8.writeHeapSnapshot(out);
process.exit(0);
