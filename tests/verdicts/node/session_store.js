const { healthy, ready } = require('./harness');
const http = require('node:http');
const express = require('express');
const session = require('express-session');

const app = express();
app.use(session({ secret: 'test', resave: false, saveUninitialized: false }));
app.get('/', (request, response) => {
  if (!healthy) request.session.cart = 'item,'.repeat(2000);
  response.end();
});

const server = app.listen(0, '127.0.0.1', async () => {
  const options = { host: '127.0.0.1', port: server.address().port };
  for (let i = 0; i < 1000; i++)
    await new Promise((done) => http.get(options, (answer) => answer.resume().on('end', done)));
  ready();
});
