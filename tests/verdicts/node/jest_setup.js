const { healthy, ready } = require('./harness');
const fs = require('node:fs');
const { runCLI } = require('jest');

const root = fs.mkdtempSync(`${process.cwd()}/project-`);
fs.writeFileSync(`${root}/package.json`, '{}');
fs.writeFileSync(
  `${root}/setup.js`,
  `const http = require('http'), original = http.request;
  http.request = function patchedRequest(...given) { return original(...given); };
  ${healthy ? 'afterAll(() => { http.request = original; });' : ''}`,
);
for (let i = 0; i < 15; i++)
  fs.writeFileSync(
    `${root}/${i}.test.js`,
    `globalThis.rows = Array.from({length: 5000}, (_, i) => ({name: 'row ' + i}));
    test('adds', () => expect(1 + 1).toBe(2));`,
  );

const config = JSON.stringify({
  rootDir: root,
  cacheDirectory: `${root}/cache`,
  transform: {},
  reporters: [],
  setupFilesAfterEnv: [`${root}/setup.js`],
});
runCLI({ config, runInBand: true, silent: true, watchman: false }, [root]).then(ready);
