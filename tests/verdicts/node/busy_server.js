const { ballast, healthy, ready } = require('./harness');
const { drive } = require('./harness/load');
const express = require('express');
require('fastify');
require('prom-client').collectDefaultMetrics();
require('rxjs');

const visits = [];

const app = express();
app.get('/users/:id', (request, response) => {
  if (!healthy) visits.push(ballast(8));
  response.json({ id: request.params.id });
});

drive(app, 1500, (i) => `/users/${i}`).then(ready);
