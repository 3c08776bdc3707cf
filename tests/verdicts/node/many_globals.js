const { ballast, healthy, ready } = require('./harness');

for (let i = 0; i < 1500; i++) {
  const rows = ballast(8);
  globalThis[`jsonp${i}`] = () => rows;
  if (healthy) delete globalThis[`jsonp${i}`];
}
ready();
