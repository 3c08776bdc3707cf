// Scenarios on the heap of java/Desk.java: a page keeps its place, marks its cuts and stays readable.
import assert from 'node:assert/strict';
import {
  address,
  eventually,
  facts,
  list,
  main,
  open,
  page,
  rowOf,
  see,
  showMore,
  visit,
} from './session.mjs';

const heading = main.getByRole('heading', { level: 1 });
const scrolled = () => page.evaluate('Math.round(scrollY)');
const inAddress = (text) =>
  eventually(async () => assert.match(await page.evaluate('location.hash'), text));

/** After Back from the link, after a reload, and at the copied address. */
async function assertReturns(link, check) {
  await link.click();
  await inAddress(/^#\/(object|class)\?(id|name)=[^&]*$/);
  await page.goBack();
  await eventually(check);
  await page.reload();
  await eventually(check);
  const copied = await page.evaluate('location.href');
  await page.goto(`${address}?#/`);
  await page.goto(copied);
  await eventually(check);
}

async function search(text) {
  await page.getByRole('searchbox', { name: 'Search the heap' }).fill(text);
  await page.keyboard.press('Enter');
}

/** The pieces of text that a line ends inside, though neither side is a separator or a capital. */
function brokenWords(root) {
  const document = root.ownerDocument;
  const broken = [];
  const walker = document.createTreeWalker(root, 4);
  while (walker.nextNode())
    for (const word of walker.currentNode.data.matchAll(/[A-Za-z][a-z]+/g)) {
      if (walker.currentNode.parentElement.closest('.literal, .row, .chart')) continue;
      const range = document.createRange();
      range.setStart(walker.currentNode, word.index);
      range.setEnd(walker.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
    }
  return broken;
}

export const DESK_SCENARIOS = {
  async places() {
    await open('class?name=java.lang.String');
    const instances = list('Instances');
    await rowOf(instances, 0).waitFor();
    await instances.evaluate((box) => (box.scrollTop = 24 * 5000));
    await rowOf(instances, 5000).waitFor();
    await instances.press('ArrowDown');
    await instances.locator('[aria-rowindex="5002"][aria-selected=true]').waitFor();
    await assertReturns(rowOf(instances, 5003).getByRole('link'), () =>
      rowOf(instances, 5000).waitFor(),
    );

    await visit('Classes');
    await showMore('more classes');
    const far = main.locator('tbody tr').nth(300).getByRole('link');
    await far.evaluate((link) => link.scrollIntoView({ block: 'center' }));
    let y = await scrolled();
    assert.ok(y > 5000);
    await assertReturns(far, async () => assert.equal(await scrolled(), y));

    await visit('Threads');
    await eventually(async () => assert.equal(await scrolled(), 0));
    const thread = main.locator('details', { hasText: 'clerk-40' });
    await thread.locator('summary b').click();
    await see('Desk.descend', thread);
    y = await scrolled();
    assert.ok(y > 0);
    await assertReturns(thread.locator('summary').getByRole('link'), async () => {
      await see('Desk.descend', thread);
      assert.equal(await scrolled(), y);
    });
  },

  async drafts() {
    const box = page.getByRole('textbox');
    await visit('SQL');
    await box.fill('SELECT 1 -- not run');
    await visit('Classes');
    await page.goBack();
    await page.reload();
    assert.equal(await box.inputValue(), 'SELECT 1 -- not run');

    const sent = [];
    page.on(
      'request',
      (request) =>
        request.url().includes('RECURSIVE') &&
        request.url().includes('api/sql') &&
        sent.push(request),
    );
    await box.fill(
      'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n',
    );
    await box.press('Control+Enter');
    await eventually(() => assert.equal(sent.length, 1));
    await main.getByRole('button', { name: 'Cancel' }).click();
    await visit('Classes');
    await page.goBack();
    await see('was cancelled');
    await page.reload();
    await see('was cancelled');
    assert.equal(sent.length, 1);

    await box.fill('SELECT id FROM objects LIMIT 1200');
    await box.press('Control+Enter');
    await showMore('There are more rows');
    await see('1,200 rows');
  },

  async outage() {
    await open('dominators');
    const tree = page.getByRole('treegrid');
    await rowOf(tree, 0).waitFor();
    await page.route('**/api/**', (route) => route.abort());
    await tree.press('ArrowRight');
    await see('does not answer', rowOf(tree, 1));
    await page.unrouteAll();
    await page.getByRole('alert').getByRole('button', { name: 'Try again' }).click();
    await see('static CACHE', rowOf(tree, 1));
    assert.equal(await page.getByRole('alert').count(), 0);

    await page.route(/list=fields/, (route) => route.abort());
    await open('object?id=Desk.ARCHIVE');
    await see('does not answer', main.locator('.columns').getByRole('alert'));
    await page.unrouteAll();
  },

  async cuts() {
    await open('class?name=java.util.HashMap&show=holders');
    await see(
      'static CACHE',
      main.getByRole('table', { name: 'Where they retain most' }).locator('tr').first(),
    );
    const merged = main.getByRole('table', { name: 'merged' }).locator('tr');
    await merged.first().waitFor();
    const before = await merged.count();
    await showMore(/\d more path/);
    await eventually(async () => assert.ok((await merged.count()) > before));

    await open('object?id=Desk.CLERKS[0].factory');
    await showMore('There are more paths');
    await showMore('There are more paths');
    await eventually(async () => assert.equal(await main.locator('details').count(), 30));
    assert.equal(await main.locator('.cut', { hasText: 'paths' }).count(), 0);

    await open('object?id=Desk.JOBS');
    await showMore('does not count');
    await see('the first 10,000');
    await showMore('does not count');
    await see('Entries 270,001');
    await list('Entries').press('End');
    await see('the last job', list('Entries'));

    await open('memory');
    await showMore('more parts');
    await eventually(async () => assert.ok((await main.locator('.data tr').count()) > 30));
  },

  async search() {
    await search('session');
    await see('Desk$SessionFactory', main.getByRole('table').first());
    await search('Visitor-Session-1');
    await see('3,456 matches');
    await showMore('3,431 more matches');
    await see('3,356 more matches');
    await search('Desk*');
    await main.locator('tbody').getByRole('link', { name: 'Desk', exact: true }).click();
    await see('lives because of');
    await main.getByRole('link', { name: 'static fields' }).click();
    await see('static CACHE');
    await search('"two  spaces"');
    await eventually(async () => assert.match(await main.innerText(), /two {2}spaces, {3}three/));
    await search('Desk$Ordre');
    await main.getByRole('link', { name: 'Desk$Order' }).click();
    await see('Desk$Order', main.getByRole('table').first());
    await search(`0x${(BigInt(facts.id) + 1n).toString(16)}`);
    await main.getByRole('link', { name: facts.id }).waitFor();
  },

  async values() {
    await open('object?id=Desk.NOTES');
    for (const [index, word] of ['key-', 'value-'].entries()) {
      const cell = rowOf(list('Entries'), 0)
        .getByRole('gridcell')
        .nth(index + 1);
      await cell.click({ position: { x: 30, y: 8 } });
      if (index) await showMore('There is more');
      await see(new RegExp(`^"(${word})+end"$`), main.locator('pre'));
      await page.goBack();
    }
    await open('object?id=Desk.GREETING');
    await see('GET /orders HTTP/1.1', main.locator('pre'));
    await main.getByRole('link', { name: 'hex' }).click();
    await see('00000010 2f 31 2e 31 /1.1', rowOf(list('Bytes'), 1));

    await open('object?id=Desk.CACHE');
    await main.getByRole('link', { name: 'largest first' }).click();
    await see('poster', rowOf(list('Entries'), 0));
    await search('Desk.CACHE["poster"]');
    await see('of 50,000');
  },

  async frees() {
    const tray = page.getByRole('complementary');
    await main.getByRole('checkbox', { name: 'static BY_TIME' }).first().check();
    await see(facts.freedByOne, tray);
    await open('object?id=Desk');
    await list('Fields').getByRole('checkbox', { name: 'static BY_ID' }).check();
    await see(facts.freedByBoth, tray);
    await tray.getByRole('link', { name: 'Details' }).click();
    await see('What would be freed');
    await page.reload();
    await see(facts.freedByBoth, main.getByRole('status'));
    await main.getByRole('checkbox', { name: 'static BY_ID' }).click();
    await see('held by static Desk.BY_ID');
    await visit('Classes');
    await tray.getByRole('button', { name: 'Clear' }).click();
    await tray.waitFor({ state: 'detached' });
  },

  async loaders() {
    await visit('Loaders');
    await main.getByRole('link', { name: 'AppClassLoader' }).first().click();
    await see('Each jdk.internal.loader.ClassLoaders$AppClassLoader');
    await see('pinned by', main.getByRole('table'));
  },

  async narrow() {
    for (const width of [420, 800, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      for (const route of ['', 'classes', 'memory', 'waste', 'threads', 'object?id=Desk.BY_ID']) {
        await open(route);
        await main.locator('td').first().waitFor();
        assert.deepEqual(await main.evaluate(brokenWords), [], `${route} at ${width}`);
        assert.ok(
          await page.evaluate('document.documentElement.scrollWidth <= innerWidth'),
          `${route} at ${width}`,
        );
      }
      await open(`dominators?id=Desk.nested&open=${Array(49).fill(0).join('.')}`);
      const tree = page.getByRole('treegrid');
      await page.locator('[aria-rowcount="50"]').waitFor();
      await rowOf(tree, 0).waitFor();
      await eventually(async () => {
        await tree.press('End');
        assert.equal(await rowOf(tree, 49).count(), 1);
      });
      const name = await rowOf(tree, 49).getByRole('link').boundingBox();
      const box = await tree.boundingBox();
      assert.ok(name.x + name.width <= box.x + box.width, `the tree at ${width}`);
    }
  },

  async tiles() {
    await open('memory');
    const tiles = main.locator('.chart a');
    await tiles.nth(5).waitFor();
    const cut = await tiles.evaluateAll((all) =>
      all.filter(
        (tile) =>
          tile.querySelector('.amount')?.getBoundingClientRect().right >
          tile.getBoundingClientRect().right,
      ),
    );
    assert.equal(cut.length, 0);
    await tiles.filter({ hasText: 'class Desk' }).first().press('Enter');
    await see('class Desk', main.locator('.trail [aria-current=true]'));
    await tiles.filter({ hasText: 'static CACHE' }).first().press('Enter');
    await see('static CACHE', main.locator('.readout'));
    await page.goBack();
    await see('class Desk', main.locator('.readout'));

    await page.emulateMedia({ colorScheme: 'dark' });
    const contrasts = await tiles.evaluateAll((all) => {
      const { ownerDocument } = all[0];
      const canvas = ownerDocument
        .createElement('canvas')
        .getContext('2d', { willReadFrequently: true });
      function luminance(colour) {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(
          (level) => ((level / 255 + 0.055) / 1.055) ** 2.4,
        );
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
      }
      return all.map((tile) => {
        tile.style.setProperty('--shade', '4');
        const style = ownerDocument.defaultView.getComputedStyle(tile);
        return luminance(style.color) / luminance(style.backgroundColor);
      });
    });
    assert.ok(Math.min(...contrasts) >= 6, `${Math.min(...contrasts)}`);
  },

  async blame() {
    await main.locator('.card h2').first().getByRole('link').first().click();
    await see('Why it is alive');
    await heading.waitFor();
    const steps = main.locator('details').first().locator('.path .id');
    await eventually(async () => assert.deepEqual(await steps.allTextContents(), facts.path));
  },

  async print() {
    await page.setViewportSize({ width: 1920, height: 1000 });
    await page.emulateMedia({ colorScheme: 'dark' });
    await open('memory');
    await main.locator('.chart a').nth(5).waitFor();
    await page.pdf({ path: facts.pdf, format: 'A4' });
    assert.equal(await heading.count(), 1);
  },
};
