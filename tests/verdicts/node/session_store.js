const { healthy, ready } = require('./harness');
const { drive } = require('./harness/load');
const express = require('express');
const session = require('express-session');

const app = express();
app.use(session({ secret: 'test', resave: false, saveUninitialized: false }));
app.get('/', (request, response) => {
  if (!healthy) request.session.cart = 'item,'.repeat(2000);
  response.end();
});

drive(app, 1000, () => '/').then(ready);
