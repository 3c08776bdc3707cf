const { healthy, ready } = require('./harness');

const titles = [];

function remember(page) {
  const title = page.slice(0, 20);
  titles.push(healthy ? Buffer.from(title).toString() : title);
}

globalThis.remember = remember;
for (let i = 0; i < 200; i++) remember(Buffer.alloc(64 << 10, `page ${i} `).toString());
ready();
