const { ballast, healthy, ready } = require('./harness');

class Session {
  constructor() {
    this.state = new WeakMap([[process, { rows: ballast(12) }]]);
  }
}

globalThis.app = { sessions: [] };
for (let i = 0; i < 1000; i++) {
  globalThis.app.sessions.push(new Session());
  if (healthy) globalThis.app.sessions.pop();
}
ready();
