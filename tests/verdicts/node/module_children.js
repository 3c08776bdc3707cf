const { healthy, ready } = require('./harness');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'plugin-'));
const file = path.join(fs.realpathSync(folder), 'rules.js');
fs.writeFileSync(
  file,
  'exports.rules = Array.from({ length: 600 }, (_, n) => ({ name: `rule-${n}`, n }));',
);

function reload() {
  const old = require.cache[file];
  delete require.cache[file];
  if (healthy) module.children = module.children.filter((child) => child !== old);
  return require(file).rules.length;
}

for (let i = 0; i < 300; i++) reload();
fs.rmSync(folder, { recursive: true });
ready();
