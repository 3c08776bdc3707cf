// Puts a secret in each place that a snapshot has for one, beside a leak, and writes the snapshot.
'use strict';

const v8 = require('node:v8');
const vm = require('node:vm');

const planted = (place) => ['hush', place].join('_');

class Account {
  constructor(number) {
    this.history = Array.from({ length: 40 }, (_, i) => number + i);
  }
}

const pattern = new RegExp(planted('pattern'));
const owner = Object.assign(new Account(0), { [Symbol(planted('symbol'))]: {} });
owner[`${planted('dashed')}-key`] = {};
process.env[planted('variable')] = planted('environment');

globalThis.settings = function settings() {
  return { spelledOutKey: planted('value') };
};
globalThis.held = [
  'hush_literal',
  `${planted('first_half_of_a_string')}${planted('second_half_of_a_string')}`,
  `${planted('sliced')} is part of a longer string`.slice(0, 20),
  globalThis.settings(),
  owner,
  new WeakMap([[pattern, planted('weak_value')]]),
  pattern,
  new Error(planted('message')),
  { [planted('small_key')]: {} },
  JSON.parse(`{"${planted('json_key')}": "x"}`),
  { [Number('41' + '11223344')]: {} },
  { ...process.env },
  vm.runInThisContext(`(function evaluated() { return "${planted('source')}"; })`),
  vm.runInThisContext('(function fetched() {})', {
    filename: `https://me:${planted('password')}@example.com/app.js?key=${planted('query')}`,
  }),
  // Two dictionaries with the same keys are a class that is named by those keys.
  ...[0, 1].map(() =>
    Object.fromEntries(Array.from({ length: 200 }, (_, n) => [planted(`token${n}`), {}])),
  ),
];
globalThis.bank = JSON.parse(`{"${['shown', 'key'].join('_')}": []}`);
Object.values(globalThis.bank)[0].push(...Array.from({ length: 20000 }, (_, n) => new Account(n)));

import(`data:text/javascript,export function inline() { return "${planted('module')}"; }`).then(
  (module) => {
    globalThis.held.push(module);
    v8.writeHeapSnapshot(process.argv[2], { exposeNumericValues: true });
  },
);
globalThis.held.push(Number('8675' + '309.25'));
