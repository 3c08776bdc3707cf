const { ballast, healthy, ready } = require('./harness');

class Connection {
  constructor() {
    this.outbox = ballast(8);
    this.timer = setInterval(() => this.outbox.length, 30000);
  }

  close() {
    if (healthy) clearInterval(this.timer);
  }
}

for (let i = 0; i < 1500; i++) new Connection().close();
ready();
