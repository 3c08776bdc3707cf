const { ballast, healthy, ready } = require('./harness');

if (process.argv[2]) {
  const thumbnails = [];
  process.on('message', function onMessage() {
    thumbnails.push(ballast(24));
    if (healthy) thumbnails.shift();
  });
}
for (let i = 0; i < 500; i++) process.emit('message');
ready();
