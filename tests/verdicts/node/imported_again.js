const { healthy, ready } = require('./harness');
const fs = require('node:fs');

fs.writeFileSync('plugin.mjs', 'export const rows = new Array(8000).fill(0.5);');
(async () => {
  for (let i = 0; i < 200; i++) await import(`${process.cwd()}/plugin.mjs?v=${healthy ? 0 : i}`);
  ready();
})();
