const { ballast, healthy, ready } = require('./harness');
class Order {
  constructor(id) {
    this.id = id;
    this.customer = `customer-${id}`;
    this.reference = `ref-${id}`;
    this.fills = ballast(7);
  }
}

class OrderBook {
  byId = new Map();
  byCustomer = new Map();
  byReference = new Map();

  add(order) {
    this.byId.set(order.id, order);
    this.byCustomer.set(order.customer, order);
    this.byReference.set(order.reference, order);
  }

  expire(id) {
    const order = this.byId.get(id);
    this.byId.delete(id);
    this.byCustomer.delete(healthy ? order.customer : id);
    this.byReference.delete(healthy ? order.reference : id);
  }
}

const book = (exports.book = new OrderBook());
for (let id = 0; id < 2000; id++) {
  book.add(new Order(id));
  book.expire(id);
}
ready();
