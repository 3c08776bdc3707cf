// The tickets of java/Tickets.java, under a key that is a secret too.
const v8 = require('v8');

class Ticket {
  constructor(number) {
    this.title = ['</script><img src=x>SEC', 'RET-', number].join('');
    this.body = new Array(100).fill(0.5);
  }
}

const queues = Object.create(null);
queues[['SEC', 'RET-key'].join('')] = Array.from({ length: 8000 }, (_, i) => new Ticket(i));
globalThis.queues = queues;
globalThis.pattern = new RegExp(['SEC', 'RET-pattern'].join(''));
v8.writeHeapSnapshot(process.argv[2]);
