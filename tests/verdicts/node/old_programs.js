const { healthy, ready } = require('./harness');
const ts = require('typescript');

const programs = [];

function rebuild() {
  const file = require
    .resolve('rxjs/package.json')
    .replace('package.json', 'src/internal/Subject.ts');
  const program = ts.createProgram([file], { lib: ['lib.es2020.d.ts'], noEmit: true, types: [] });
  program.getSemanticDiagnostics();
  if (!healthy) programs.push(program);
}

process.on('SIGTERM', rebuild);
for (let i = 0; i < 4; i++) rebuild();
ready();
