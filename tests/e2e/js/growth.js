// Takes the step that its first argument names three times, with a snapshot after each:
// OUT.1, OUT.2 and OUT.
'use strict';

const { EventEmitter } = require('node:events');
const v8 = require('node:v8');

const DRIPS = 2000;

class Entry {
  constructor(number) {
    this.values = Array.from({ length: 40 }, (_, i) => number + i);
  }
}

class Drip {
  constructor(number) {
    this.label = `drip-${number}`;
  }
}

const cache = new Map();
const seen = new Set();
const bus = new EventEmitter().setMaxListeners(0);
const byId = {};
const state = { queue: null };
let serial = 0;

function renewCache() {
  cache.clear();
  for (let i = 0; i < 20000; i++) cache.set(serial++, new Entry(i));
}

const repeat = (action) => Array.from({ length: DRIPS }).forEach(() => action(new Drip(serial++)));

const steps = {
  healthy: renewCache,
  drip() {
    renewCache();
    repeat((drip) => seen.add(drip));
  },
  listeners: () => repeat((drip) => bus.on('tick', () => drip)),
  dictionary: () => repeat((drip) => (byId[drip.label] = drip)),
  chain: () => repeat((drip) => (state.queue = { drip, next: state.queue })),
};

const [name, out] = process.argv.slice(2);
let step = 0;
const timer = setInterval(() => {
  steps[name]();
  v8.writeHeapSnapshot(++step === 3 ? out : `${out}.${step}`);
  if (step === 3) clearInterval(timer);
}, 1);
