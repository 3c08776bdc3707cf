// The browser that the scenarios share, and their words for what is on its page.
import assert from 'node:assert/strict';
import { launch } from './launch.mjs';

const PATIENCE = Number(process.env.HOLDFAST_BROWSER_TIMEOUT ?? 60_000);

const [, given, factsText = '{}'] = process.argv.slice(2);
export const address = given;
export const facts = JSON.parse(factsText);
export const browser = await launch();
export const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
export const troubles = [];
page.setDefaultTimeout(PATIENCE);
page.on('pageerror', (error) => troubles.push(error.message));
page.on(
  'console',
  (message) => /status of 4|Failed to load/.test(message.text()) || troubles.push(message.text()),
);
page.on(
  'request',
  (request) =>
    request.url().startsWith(address) || request.url() === 'data:,' || troubles.push(request.url()),
);

export const main = page.getByRole('main');
export const see = (text, within = main) => within.getByText(text).first().waitFor();
export const open = (route) => page.goto(`${address}#/${route}`);
export const visit = (title) =>
  page.getByRole('navigation').getByRole('link', { name: title }).click();
export const list = (name) => page.getByRole('grid', { name });
export const rowOf = (grid, index) => grid.locator(`[aria-rowindex="${index + 1}"]:not(.absent)`);
export const showMore = (text) =>
  main.locator('.cut', { hasText: text }).first().getByRole('button').click();

/** Tries the check until it passes. */
export async function eventually(check) {
  for (const end = Date.now() + PATIENCE; ;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
      await page.waitForTimeout(50);
    }
  }
}

export async function assertNoMarkup() {
  assert.equal(await page.locator('img').count(), 0);
  assert.equal(await page.locator('script').count(), 2);
}
