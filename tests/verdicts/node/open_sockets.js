const { ballast, healthy, ready } = require('./harness');
const { once } = require('node:events');
const net = require('node:net');

const server = net.createServer((socket) => {
  socket.profile = ballast(60);
  socket.write('welcome');
  if (healthy) socket.destroySoon();
});

server.listen(0, '127.0.0.1', async () => {
  for (let i = 0; i < 200; i++) await once(net.connect(server.address().port, '127.0.0.1'), 'data');
  ready();
});
