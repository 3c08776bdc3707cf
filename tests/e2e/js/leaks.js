// Plants the leak that its first argument names, and writes a snapshot to its second.
'use strict';

const { EventEmitter } = require('node:events');
const v8 = require('node:v8');

const MANY = 20000;

class Item {
  constructor(number) {
    this.values = Array.from({ length: 40 }, (_, i) => number + i);
  }
}

const items = (count) => Array.from({ length: count }, (_, number) => new Item(number));

const moduleCache = new Map();

function remember(key, item) {
  moduleCache.set(key, item);
}

const plant = {
  healthy() {},

  moduleMap() {
    items(MANY).forEach((item, number) => remember(`key-${number}`, item));
    module.exports.remember = remember;
  },

  closure() {
    const history = items(MANY);
    globalThis.undo = function undo() { // undo is defined here
      return history.pop();
    };
  },

  exported() {
    module.exports.registry = { byName: new Set(items(MANY)) };
  },

  dictionary() {
    globalThis.users = Object.fromEntries(items(MANY).map((item, n) => [`user-${n}`, item]));
  },

  listeners() {
    globalThis.bus = new EventEmitter().setMaxListeners(0);
    for (const item of items(MANY)) {
      globalThis.bus.on('tick', function onTick() { // onTick is defined here
        return item;
      });
    }
  },

  timer() {
    const pending = items(MANY);
    setInterval(function poll() { // poll is defined here
      return pending.length;
    }, 1e6).unref();
  },

  timers() {
    for (const item of items(MANY)) {
      setTimeout(function expire() { // expire is defined here
        return item;
      }, 1e6).unref();
    }
  },

  linked() {
    class Link {
      constructor(next, item) {
        this.next = next;
        this.item = item;
      }
    }
    globalThis.head = items(MANY).reduce((next, item) => new Link(next, item), null);
  },

  promise() {
    globalThis.ready = new Promise(() => {});
    for (const item of items(MANY)) {
      globalThis.ready.then(function onReady() { // onReady is defined here
        return item;
      });
    }
  },

  numbers() {
    globalThis.times = new Set(Array.from({ length: 20 * MANY }, (_, number) => number));
  },

  async esModule() {
    const { cache } = await import('./store.mjs');
    items(MANY).forEach((item, number) => cache.set(number, item));
  },

  investigation() {
    const online = new Map(items(1000).map((item, number) => [`user${number}`, item]));
    const notes = new WeakMap([...online.values()].map((item, n) => [item, new Array(50).fill(n)]));
    globalThis.members = [...online.values()];
    globalThis.inside = () => [online, notes];
    const needle = [...'eldeen-QZ'].reverse().join('');
    globalThis.texts = {
      flat: ['flat', needle].join(' '),
      joined: `a long enough beginning ${needle.slice(0, 4)}` + `${needle.slice(4)} and its end`,
    };
  },

  weakMap() {
    globalThis.keys = Array.from({ length: MANY }, () => ({}));
    globalThis.notes = new WeakMap(globalThis.keys.map((key, n) => [key, new Item(n)]));
  },
};

Promise.resolve(plant[process.argv[2]]()).then(() =>
  setImmediate(() => v8.writeHeapSnapshot(process.argv[3])),
);
