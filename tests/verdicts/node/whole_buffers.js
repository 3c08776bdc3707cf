const { healthy, ready } = require('./harness');

const uploads = [];

exports.recent = () => uploads.slice(-10);
exports.recent();
for (let i = 0; i < (healthy ? 10 : 200); i++) uploads.push(Buffer.alloc(64 << 10, i));
ready();
