// Bundles Chrome DevTools' heap snapshot engine, from its npm package, into engine.js.
import { build } from 'esbuild';

const WORKER = 'chrome-devtools-frontend/front_end/entrypoints/heap_snapshot_worker';

/** The package lacks the files that DevTools' own build generates. */
const generatedFiles = {
  name: 'generated files',
  setup(bundler) {
    bundler.onResolve({ filter: /\/locales\.js$/ }, () => ({ path: 'locales', namespace: 'made' }));
    bundler.onLoad({ filter: /./, namespace: 'made' }, () => ({
      contents: `export const LOCALES = ['en-US'], BUNDLED_LOCALES = ['en-US'],
        DEFAULT_LOCALE = 'en-US', REMOTE_FETCH_PATTERN = '', LOCAL_FETCH_PATTERN = '';`,
    }));
  },
};

await build({
  stdin: {
    contents: `export { SecondaryInitManager } from '${WORKER}/HeapSnapshot.ts';
      export { HeapSnapshotLoader } from '${WORKER}/HeapSnapshotLoader.ts';`,
    resolveDir: process.cwd(),
  },
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node18',
  outfile: 'engine.js',
  plugins: [generatedFiles],
  logLevel: 'error',
});
