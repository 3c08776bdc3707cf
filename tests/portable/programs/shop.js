// Leaks, says ok, and waits for its input to end.
class Order {
  constructor() { this.note = new Array(125).fill(0); }
}
globalThis.ORDERS = Array.from({ length: 5000 }, () => new Order());
console.log('ok');
process.stdin.resume();
