// Writes the bundle that is compiled into the program: node build.mjs [FOLDER]
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const here = fileURLToPath(new URL('.', import.meta.url));
const folder = process.argv[2] ?? `${here}/bundle`;
const read = (path) => readFileSync(`${here}/${path}`, 'utf8');

// Each report is a copy of these libraries, so each carries their licences.
const licences = Object.keys(JSON.parse(read('package.json')).dependencies)
  .map((name) => `/*! ${name}\n\n${read(`node_modules/${name}/LICENSE`).trim()}\n*/\n`)
  .join('');

function bundle(entry) {
  const options = { absWorkingDir: here, bundle: true, minify: true, write: false };
  const target = ['chrome111', 'firefox113', 'safari16.4'];
  return buildSync({ ...options, target, entryPoints: [entry] }).outputFiles[0].text;
}

const script = licences + bundle('src/main.tsx');
const style = bundle('src/page.css');
const hash = (text) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

mkdirSync(folder, { recursive: true });
writeFileSync(`${folder}/page.js`, script);
writeFileSync(`${folder}/page.css`, style);
writeFileSync(`${folder}/hashes.txt`, `script-src ${hash(script)}; style-src ${hash(style)}`);
