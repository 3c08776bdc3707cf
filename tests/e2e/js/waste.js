// Writes a snapshot with waste in known fields. Usage: node waste.js OUT.heapsnapshot
const v8 = require("node:v8");

const COUNT = 3000;
const copy = (text) => Buffer.from(text).toString();

class Order {
  constructor(number) {
    this.status = copy("awaiting payment");
    this.lines = [];
    this.prices = [number + 0.5, "EUR"];
    // These must not be counted: they differ, or the snapshot cannot prove otherwise.
    this.reference = copy(`order number ${number}`);
    this.terms = copy("x".repeat(1100) + String(number).padStart(4));
    this.quantities = [number, 2];
    this.weights = [number + 0.25];
    this.stock = new Map([[1, 2]]);
  }
}

const labels = new Map();
globalThis.orders = Array.from({ length: COUNT }, (_, number) => new Order(number));
globalThis.labelOf = (number) => labels.get(number);
for (let number = 0; number < COUNT; number++) labels.set(number, copy("fragile, this way up"));
v8.writeHeapSnapshot(process.argv[2]);
