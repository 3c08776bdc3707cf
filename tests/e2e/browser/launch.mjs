// Starts one of the system's browsers. Neither can look up a name, so they reach only 127.0.0.1.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';

const playwright = createRequire(new URL('../../../web/', import.meta.url))('playwright-core');

export function launch(name = process.env.HOLDFAST_BROWSER ?? 'chromium') {
  const executablePath = execFileSync('which', [name], { encoding: 'utf8' }).trim();
  if (name.includes('firefox'))
    return playwright.firefox.launch({
      channel: 'moz-firefox', // the stock browser, over WebDriver BiDi
      executablePath,
      firefoxUserPrefs: { 'network.dns.disabled': true, 'network.proxy.type': 0 },
    });
  return playwright.chromium.launch({
    executablePath,
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-quic',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}
