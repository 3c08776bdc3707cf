// Puts a secret in each place that V8 has for one, each holding enough to be seen, beside three leaks
// whose names are in the source. Runs in Node and in a page. `stem` and `number` are made at run time.
/* global document */
'use strict';

function plant(stem, number) {
  const flat = (text) => JSON.parse(JSON.stringify(text));
  const secret = (place) => flat(stem + place);
  const load = () => new Array(40000).fill(null);
  const holding = (key, owner = {}) => Object.assign(owner, { [key]: load() });
  const loaded = (object) => Object.assign(object, { load: load() });
  const many = (make) => Array.from({ length: 300 }, (_, i) => make(i));
  class Store {}
  const named = secret('class');
  const tagged = { [Symbol.toStringTag]: secret('tag') };
  const arrow = secret('arrow');
  const method = secret('method');
  const places = {
    text: [secret('string'), secret('left') + secret('right'), new Error(secret('error'))],
    key: holding(secret('key')),
    bare: holding(secret('bare'), Object.create(null)),
    instance: holding(secret('instance'), new Store()),
    parsed: JSON.parse(`{"${secret('json')}": [${'[],'.repeat(9000)}[]]}`),
    shape: many(() => ({ [secret('shape')]: new Array(200).fill(null), spelt: {} })),
    mail: many(() => ({ [`bob, "${secret('mail')}"@example.com`]: new Array(200).fill(null) })),
    table: Object.fromEntries(many((i) => [secret(`table${i}`), i ? {} : load()])),
    map: new Map([[secret('map'), load()]]),
    weak: new WeakMap([[Store, secret('weak')]]),
    symbol: holding(Symbol(secret('symbol'))),
    getter: Object.defineProperty({}, secret('getter'), { get: loaded(() => {}) }),
    pattern: loaded(new RegExp(`(${secret('pattern')})`)),
    groups: loaded(new RegExp(`(?<${secret('group')}>a)`).exec('a').groups),
    arrow: loaded({ [arrow]: () => {} }[arrow]),
    bound: loaded({ [method]() {} }[method].bind(null)),
    class: loaded(new { [named]: class {} }[named]()),
    tag: loaded(Object.create(tagged)),
    compiled: loaded(
      new Function(
        'load',
        `const ${secret('variable')} = load;
         return function ${secret('function')}(o) { o.${secret('spelt')} = ${secret('variable')}; };`,
      )(load()),
    ),
    index: holding(number % 4e9),
    numbers: [number + 0.5, holding(number)],
  };
  places.compiled(places.key);
  // Inline caches and optimised code remember the key that they met.
  const read = (object, key) => object[key];
  places.hot = [holding(secret('hot')), read];
  for (let i = 0, key = secret('hot'); i < 50000; i++) read(places.hot[0], key);
  globalThis[secret('global')] = load();
  globalThis.places = places;
  return { secret, load, loaded, holding };
}

class Server {
  constructor() {
    this.sessions = new Map();
  }
  accept(id) {
    this.sessions.set(id, new Array(400).fill(null));
  }
}

const pending = [];
globalThis.cache = [];
globalThis.server = new Server();
globalThis.serve = function serve(id) {
  globalThis.cache.push(new Array(500).fill(null));
  globalThis.server.accept(id);
  pending.push(new Array(300).fill(null));
};
for (let id = 0; id < 1500; id++) globalThis.serve(id);

if (typeof document === 'undefined') {
  const vm = require('node:vm');
  const { secret, load, loaded } = plant(process.env.STEM, Number(process.env.NUMBER));
  const closure = '(load) => function fetched() { return load; }';
  const script = (filename) => loaded(vm.runInThisContext(closure, { filename })(load()));
  const emitter = new (require('node:events'))();
  globalThis.inNode = [
    script(
      `https://me:${secret('password')}@${secret('host')}.example/${secret('path')}/app.js` +
        `?key=${secret('query')}#${secret('fragment')}`,
    ),
    script(`https://example.com/reset/${secret('page')}`),
    script(`data:text/javascript,${secret('inline')}.js`),
    script(secret('filename')),
    emitter.on(secret('event'), loaded(() => {})),
  ];
  // As in a server, the script's own code is long gone by then.
  setTimeout(() => {
    for (let id = 0; id < 8; id++) globalThis.gc(), globalThis.serve(id);
    require('node:v8').writeHeapSnapshot(process.argv[2], { exposeNumericValues: true });
  });
} else {
  const { secret, loaded } = plant(globalThis.STEM, globalThis.NUMBER);
  document.body.innerHTML = `<a id="${secret('id')}" href="/?${secret('link')}">${secret('words')}</a>`;
  globalThis.inPage = [
    loaded(document.body.removeChild(document.body.firstChild)),
    loaded(document.createElement(secret('element'))),
  ];
}
