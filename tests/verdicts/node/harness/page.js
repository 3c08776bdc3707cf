// For the cases that run in Chromium. They keep their bundle and its map beside the snapshot.
'use strict';

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const http = require('node:http');
const { buildSync } = require('esbuild');
const { chromium } = require('playwright-core');
const { healthy } = require('.');

const PAGE = '<!doctype html><div id=app></div><script src=/bundle.js></script>';

// Bundles `source` as app.jsx, with HEALTHY defined. Awaits its `run`, and writes the snapshot.
exports.visit = async (source, { minify = false } = {}) => {
  const dump = process.argv[2];
  buildSync({
    stdin: { contents: source, loader: 'jsx', sourcefile: 'app.jsx', resolveDir: process.cwd() },
    nodePaths: process.env.NODE_PATH.split(':'),
    define: { 'process.env.NODE_ENV': '"production"', HEALTHY: `${healthy}` },
    bundle: true,
    minify,
    sourcemap: minify,
    outfile: `${dump}.js`,
  });
  const bundle = fs.readFileSync(`${dump}.js`);
  const server = http.createServer(({ url }, answer) =>
    answer.end(url === '/bundle.js' ? bundle : PAGE),
  );
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  const browser = await chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-background-networking', '--disable-component-update', '--disable-quic'],
  });
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    await page.evaluate('run()');
    const session = await page.context().newCDPSession(page);
    const file = fs.openSync(dump, 'w');
    session.on('HeapProfiler.addHeapSnapshotChunk', ({ chunk }) => fs.writeSync(file, chunk));
    await session.send('HeapProfiler.takeHeapSnapshot');
  } finally {
    await browser.close();
  }
  console.log('READY');
};
