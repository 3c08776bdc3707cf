// Uses addon.c, whose path is the first argument, in the way that the second names.
const assert = require('assert');
const threads = require('worker_threads');

const [path, scene] = threads.workerData ?? process.argv.slice(2);
const addon = require(path);

class Session {}
class Socket {}

function login() {
  addon.keep(new Session()); // leaks
}

function browse(i) {
  if (i % 2) addon.pair({}); // odd
  else addon.pair([]); // even
}

const scenes = {
  leaks() {
    for (let i = 0; i < 300; i++) login();
    for (let i = 0; i < 200; i++) addon.pin(new Socket());
    for (let i = 0; i < 100; i++) addon.weaken(new Session());
    scenes.innocent();
  },
  innocent() {
    for (let i = 0; i < 1000; i++) addon.wrap(new Socket());
    for (let i = 0; i < 1000; i++) browse(i);
    assert.strictEqual(addon.counts(new Session()), 31);
  },
  // Long enough for each of V8's compilers, with collections that move their code.
  hot() {
    for (let i = 0; i < 20000; i++) {
      browse(i);
      if (i % 5000 === 0) globalThis.gc();
    }
  },
  errors() {
    const object = new Session();
    addon.delete_twice(object);
    assert.strictEqual(addon.delete_stale(object), object);
    for (let i = 0; i < 3; i++) assert.strictEqual(addon.unref_twice(object), 9);
    addon.ref_deleted(object);
  },
  worker() {
    new threads.Worker(__filename, { workerData: [path, 'leaks'] });
  },
  killed() {
    scenes.leaks();
    process.kill(process.pid, 'SIGKILL');
  },
  timed() {
    const object = new Session();
    const rounds = 1e6;
    const start = process.cpuUsage();
    for (let i = 0; i < rounds; i++) addon.pair(object);
    const spent = process.cpuUsage(start);
    console.log((spent.user + spent.system) / rounds);
  },
};
scenes[scene]();
