'use strict';

const http = require('node:http');

// Starts an express application on the loopback, and asks it for each of `count` paths in turn.
exports.drive = async (app, count, pathOf) => {
  const server = http.createServer(app);
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  for (let i = 0; i < count; i++) {
    const options = { host: '127.0.0.1', port: server.address().port, path: pathOf(i) };
    await new Promise((done) => http.get(options, (answer) => answer.resume().on('end', done)));
  }
};
