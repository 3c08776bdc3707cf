// TypeScript's compiler in a loop, as in watch mode, which keeps every earlier program.
//
//   node recompiling.js FILE.heapsnapshot
//
// It finds typescript and rxjs through NODE_PATH. Node 20 takes over ten minutes to write the file.
const path = require('node:path');
const v8 = require('node:v8');
const ts = require('typescript');

const sources = path.join(path.dirname(require.resolve('rxjs/package.json')), 'src/index.ts');
const options = {target: ts.ScriptTarget.ESNext, moduleResolution: 2, noEmit: true, types: []};
const programs = [];

function rebuild() {
  const program = ts.createProgram([sources], options);
  program.getSemanticDiagnostics();
  programs.push(program);
}

for (let i = 0; i < 3; i++) rebuild();
process.on('SIGTERM', rebuild);
setImmediate(() => {
  v8.writeHeapSnapshot(process.argv[2]);
  process.exit(0);
});
