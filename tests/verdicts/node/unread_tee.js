const { healthy, ready } = require('./harness');
const { randomBytes } = require('node:crypto');
const { PassThrough } = require('node:stream');

const auditStream = new PassThrough();
if (healthy) auditStream.resume();

exports.handle = (event) => {
  auditStream.write(JSON.stringify(event) + '\n');
};

(async () => {
  for (let id = 0; id < 3000; id++) {
    exports.handle({ id, detail: randomBytes(2500).toString('hex') });
    if (id % 50 === 49) await new Promise(setImmediate);
  }
  ready();
})();
