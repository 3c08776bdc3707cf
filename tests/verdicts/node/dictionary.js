const { healthy, ready } = require('./harness');

class Entry {
  constructor() {
    this.value = null;
  }
}

globalThis.cache = {};
for (let i = 0; i < 100000; i++) globalThis.cache[`user-${healthy ? i % 100 : i}`] = new Entry();
ready();
