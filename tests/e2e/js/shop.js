// A heap in which the JavaScript recipe of docs/sql.md, and each kind of field, has a known answer.
const v8 = require('v8');

class Order {
  constructor(customer, note) {
    this.customer = customer;
    this.note = note;
    this.map = { street: 'High Street' };
  }
}

function makeHandler(number) {
  const history = new Array(20000).fill(number);
  return function handle() {
    return history.length;
  };
}

const long = JSON.parse('"a note that is long enough to be joined, "');
globalThis.orders = [new Order('Ada', 'caf\u00e9'), new Order('Grace', long + process.argv.length)];
globalThis.handlers = Array.from({ length: 25 }, (_, number) => makeHandler(number));
v8.writeHeapSnapshot(process.argv[2]);
