// A program for test_node_*.py. It does the steps in its arguments, then one for each line of its
// input, and says "ok" after each.
const { execFileSync } = require('child_process');
const crypto = require('crypto');
const { once } = require('events');
const fs = require('fs');
const http = require('http');
const readline = require('readline');
const threads = require('worker_threads');

class Order {
  constructor(id) { this.id = id; this.note = `order ${id}`; }
}
const orders = [];
const recent = new Array(20000);
let served = 0;
const say = (text) => fs.writeSync(1, `${text}\n`);

const steps = {
  leak(count) {
    for (let i = 0; i < count; i++) orders.push(new Order(i));
  },
  // Each argument is a step for the worker, with commas for spaces.
  async worker(...theirs) {
    const worker = new threads.Worker(__filename, { workerData: theirs });
    await once(worker, 'message');
    worker.unref();
  },
  // It makes the file, and stays out of the event loop while that exists.
  // Only a local holds the object.
  spin(file) {
    class OnTheStack {}
    setImmediate(() => {
      const local = new OnTheStack();
      fs.writeFileSync(file, '');
      while (fs.existsSync(file)) for (let i = 0; i < 1e5; i++) recent[i % 100] = { i };
      return local;
    });
  },
  // It is in a system call until something is written to the FIFO.
  block(fifo) {
    setImmediate(() => fs.readFileSync(fifo));
  },
  churn() {
    const again = () => {
      const worker = new threads.Worker('', { eval: true });
      worker.on('exit', again).unref();
    };
    again();
  },
  // Its answers keep the collector, the compiler and libuv's threads at work.
  async serve() {
    const server = http.createServer((request, response) => {
      for (let i = 0; i < 200; i++) recent[(served * 200 + i) % recent.length] = { text: `${i}` };
      served++;
      crypto.pbkdf2(request.url, 'salt', 10, 8, 'sha1', (_, key) => response.end(key.toString('hex')));
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    say(server.address().port);
  },
  spawn() {
    say(execFileSync('echo', ['spawned']).toString().trim());
  },
  async evaluate(...words) {
    say(await eval(words.join(' ')));
  },
};

async function perform(step, separator) {
  const [name, ...words] = step.split(separator);
  await steps[name](...words);
}

async function main() {
  for (const step of process.argv.slice(2)) await perform(step, ' ');
  say('ok');
  for await (const step of readline.createInterface({ input: process.stdin })) {
    await perform(step, ' ');
    say('ok');
  }
  process.exit(0);
}

async function work() {
  for (const step of threads.workerData) await perform(step, ',');
  threads.parentPort.postMessage('ready');
  setInterval(() => orders, 1e6);
}

if (threads.isMainThread) main();
else work();
