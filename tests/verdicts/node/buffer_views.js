const { healthy, ready } = require('./harness');

const headers = [];

function onUpload(body) {
  const header = body.subarray(0, 16);
  headers.push(healthy ? Buffer.from(header) : header);
}

process.on('SIGTERM', onUpload);
for (let i = 0; i < 200; i++) onUpload(Buffer.alloc(64 << 10, i));
ready();
