const { ballast, healthy, ready } = require('./harness');

exports.first = healthy ? Promise.resolve() : new Promise(() => {});

let last = exports.first;
for (let i = 0; i < 1500; i++) {
  const job = ballast(8);
  last = last.then(() => job.length);
}
ready();
