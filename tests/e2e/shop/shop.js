// An Express server, with as many workers as the argument says. Each part of a request's path does
// one thing: see shops.py.
const cluster = require("node:cluster");
const express = require("express");

const BOUND = 1400;
let next = 0;

class Visit {
  number = ++next;
}

const visits = [];
const trail = [];
const recent = new Map();
const memo = new Map();
const notes = new WeakMap();

function answer(request, response) {
  const visit = new Visit();
  if (request.path.includes("leak")) visits.push(visit);
  if (request.path.includes("cache")) {
    recent.set(`page ${visit.number}`, Buffer.alloc(Math.random() * 200).toString("hex"));
    if (recent.size > BOUND) recent.delete(recent.keys().next().value);
  }
  if (request.path.includes("memo")) memo.set(`item ${Math.floor(Math.random() * BOUND)}`, visit);
  if (request.path.includes("numbers")) trail.push(visit.number);
  if (request.path.includes("runtime")) performance.mark(`visit ${visit.number}`);
  if (request.path.includes("weak")) notes.set(visit, `note ${visit.number}`);
  response.json({ visit: visit.number });
}

function announce({ port }) {
  console.log(`Listening at: http://127.0.0.1:${port}`);
}

let starting = Number(process.argv[2]);
if (cluster.isPrimary && starting) {
  for (let i = 0; i < starting; i++) cluster.fork();
  cluster.on("listening", (worker, address) => --starting || announce(address));
} else {
  const server = express().use(answer).listen(0, "127.0.0.1", () => {
    if (cluster.isPrimary) announce(server.address());
  });
}
