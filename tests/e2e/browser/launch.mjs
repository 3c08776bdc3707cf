// Starts the system's Chromium, or the browser that HOLDFAST_BROWSER names.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';

const { chromium } = createRequire(new URL('../../../web/', import.meta.url))('playwright-core');

export function launch() {
  const name = process.env.HOLDFAST_BROWSER ?? 'chromium';
  return chromium.launch({
    executablePath: execFileSync('which', [name], { encoding: 'utf8' }).trim(),
    args: ['--disable-background-networking', '--disable-component-update', '--disable-quic'],
  });
}
