// Uses a page as a person would: node drive.mjs SCENARIO,... URL [FACTS AS JSON]
import assert from 'node:assert/strict';
import { DESK_SCENARIOS } from './desk.mjs';
import {
  address,
  assertNoMarkup,
  browser,
  facts,
  list,
  main,
  page,
  rowOf,
  see,
  showMore,
  troubles,
  visit,
} from './session.mjs';

async function readTheVerdict() {
  const card = main.locator('.card').first();
  await see(facts.holder, card);
  assert.deepEqual(
    await card.locator('.path').first().locator('.id').allTextContents(),
    facts.path,
  );
  return card;
}

async function zoomAndReturn() {
  await visit('Memory map');
  const tile = main.locator('.chart a', { hasText: 'Ticket' }).filter({ hasText: '[*]' }).first();
  const whole = main.locator('.chart a').first();
  const [outer, before] = [await whole.boundingBox(), await tile.boundingBox()];
  const share = (before.width * before.height) / (outer.width * outer.height);
  assert.ok(share > facts.share * 0.6 && share <= facts.share + 0.02, `${share} of ${facts.share}`);
  await tile.click({ position: { x: 8, y: 8 } });
  await see('Ticket', main.locator('.trail [aria-current=true]'));
  await main.getByRole('link', { name: 'icicle' }).click();
  await see('.body', main.locator('.chart'));
  await page.reload();
  await see('Ticket', main.locator('.trail [aria-current=true]'));
  await assertNoMarkup();
  await page.goBack();
  await page.goBack();
  await see('All reachable memory', main.locator('.trail [aria-current=true]'));
}

async function sortAndFilterClasses() {
  await visit('Classes');
  await main.getByRole('button', { name: 'Objects' }).click();
  await main.locator('th[aria-sort]', { hasText: 'Objects' }).waitFor();
  const cells = await main.locator('tbody td:nth-child(3)').allTextContents();
  const counts = cells.map((text) => Number(text.replaceAll(',', '')));
  assert.deepEqual(
    counts,
    [...counts].sort((a, b) => b - a),
  );
  await page.keyboard.press('/');
  await page.keyboard.type(facts.class);
  await main.getByRole('status').getByText(' of ').waitFor();
  await see(facts.count, main.locator('tbody tr', { hasText: facts.class }));
  await assertNoMarkup();
  await page.keyboard.type('-absent');
  await see('Nothing matches');
}

const SCENARIOS = {
  ...DESK_SCENARIOS,

  async report() {
    await readTheVerdict();
    await zoomAndReturn();
    await sortAndFilterClasses();
    await visit('Waste');
    await see('could be saved');
    if (facts.thread) {
      await visit('Threads');
      await see(facts.thread);
    }
    const ground = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    const light = await ground();
    await page.emulateMedia({ colorScheme: 'dark' });
    assert.notEqual(await ground(), light);
    await page.goto(`${address}#/object?id=0x10`);
    await see('no such page in a report');
  },

  async explorer() {
    await (await readTheVerdict()).getByRole('heading').getByRole('link').click();
    const members = list(/Entries|Fields/).first();
    if (facts.isMap) await rowOf(members, 0).getByRole('link').last().click();
    await rowOf(members, 7).getByRole('link').click();
    await see('"</script><img src=x>SECRET-7"', list('Fields'));
    await see(facts.holder, main.locator('details').first());
    await assertNoMarkup();
    const ticket = page.url();
    await rowOf(list('Referred to by'), 0).getByRole('link').click();
    await page.waitForURL((url) => url.href !== ticket);
    await page.goBack();
    await see('SECRET-7"', list('Fields'));

    await page.getByRole('searchbox').fill('SECRET-7999');
    await page.keyboard.press('Enter');
    await see('</script><img src=x>SECRET-7999', main.getByRole('table'));
    await assertNoMarkup();
  },

  async lists() {
    await page.goto(`${address}#/object?id=Tickets.TICKETS[0]`);
    await see('9223372036854775807', list('Fields'));

    await page.goto(`${address}#/object?id=Tickets.TRIPLES`);
    const entries = list('Entries');
    const shows = (index) => see(new RegExp(`^${index * 3}$`), rowOf(entries, index));
    await shows(0);
    await entries.press('End');
    await shows(1_999_999);
    await entries.hover();
    await page.mouse.wheel(0, -24 * 20);
    await shows(1_999_999 - 20 - 15);
    await entries.evaluate((box) => (box.scrollTop = (box.scrollHeight - box.clientHeight) / 2));
    await shows(1_000_000);
    assert.ok((await entries.getByRole('row').count()) < 20);

    await visit('Dominators');
    const tree = page.getByRole('treegrid');
    await see('class Tickets', rowOf(tree, 0));
    for (const [row, text] of ['static TICKETS', '.elementData', 'Tickets$Ticket'].entries()) {
      await tree.press('ArrowRight');
      await see(text, rowOf(tree, row + 1));
      await tree.press('ArrowDown');
    }
    const opened = Number(await tree.getAttribute('aria-rowcount'));
    await tree.press('Enter');
    await see('Tickets$Ticket', main.getByRole('heading', { level: 1 }));
    await page.goBack();
    await see('Tickets$Ticket', rowOf(tree, 3));
    await rowOf(tree, 2).locator('.twisty').click();
    await page.locator(`[aria-rowcount="${opened - 8000}"]`).waitFor();

    await page.goto(`${address}#/class?name=Tickets$Ticket&show=holders`);
    await see('static TICKETS');
    await page.goto(`${address}#/object?id=0x8`);
    await see('no object has the id 0x8', page.getByRole('alert'));
  },

  async sql() {
    const run = async (query) => {
      await page.getByRole('textbox').fill(query);
      await page.keyboard.press('Control+Enter');
    };
    await visit('SQL');
    await run(
      'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n',
    );
    await main.getByRole('button', { name: 'Cancel' }).click();
    await see('was cancelled');
    await run(
      "SELECT count(*) AS n, '<img src=x>' AS text FROM objects WHERE class = 'Tickets$Ticket'",
    );
    await see('8005', main.getByRole('table'));
    await assertNoMarkup();
    await run('SELECT nonsense');
    await see('nonsense', page.getByRole('alert'));
  },

  async stack() {
    await visit('Calls');
    const frames = main.locator('.card', { hasText: 'by Desk.note' }).locator('.stack li');
    await showMore(`${facts.frames - 12} more frames`);
    await frames.nth(facts.frames - 1).waitFor();
  },

  // Each of the facts is a page's title, or `First`, and what each selector there must show.
  async sections() {
    for (const [title, expected] of Object.entries(facts)) {
      if (title !== 'First') await visit(title);
      for (const [selector, text] of Object.entries(expected))
        await see(text, main.locator(selector));
    }
  },
};

try {
  for (const scenario of process.argv[2].split(',')) {
    await page.goto(address);
    await SCENARIOS[scenario]();
  }
  assert.deepEqual(troubles, []);
} finally {
  await browser.close();
}
