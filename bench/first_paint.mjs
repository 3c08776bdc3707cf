// Prints the seconds from asking for each address until it is drawn: node first_paint.mjs URL...
import { launch } from '../tests/e2e/browser/launch.mjs';

const browser = await launch();
for (const address of process.argv.slice(2)) {
  const page = await browser.newPage();
  const start = performance.now();
  await page.goto(address);
  await page.locator('.card, .chart a, .data td').first().waitFor();
  await page.evaluate('new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))');
  console.log((performance.now() - start) / 1000);
  await page.close();
}
await browser.close();
