const { execFileSync } = require('node:child_process');
const { buildSync } = require('esbuild');

const SERVER = `import express from 'express';
class UserSession { cart: number[] = new Array(500).fill(0.5); constructor(public token: string) {} }
const sessionsByToken = new Map<string, UserSession>();
function rememberSession(token: string) { sessionsByToken.set(token, new UserSession(token)); }
const app = express();
app.get('/', (request, response) => { rememberSession(request.url); response.end(); });
app.listen(0, '127.0.0.1', () => {
  for (let i = 0; i < 3000; i++) rememberSession('t' + (process.argv[3] ? i % 10 : i));
  require('v8').writeHeapSnapshot(process.argv[2]);
  process.exit();
});`;

const outfile = `${process.argv[2]}.cjs`;
buildSync({
  stdin: { contents: SERVER, loader: 'ts', sourcefile: 'server.ts', resolveDir: process.cwd() },
  nodePaths: process.env.NODE_PATH.split(':'),
  platform: 'node',
  bundle: true,
  minify: true,
  sourcemap: true,
  outfile,
});
execFileSync(process.execPath, ['--enable-source-maps', outfile, ...process.argv.slice(2)]);
console.log('READY');
