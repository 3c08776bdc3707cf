// Leaves half of its iterators open, in a real addon from npm.
const { ClassicLevel } = require('classic-level');

async function forget(db) {
  await db.iterator().next();
}

async function tidy(db) {
  const iterator = db.iterator();
  await iterator.next();
  await iterator.close();
}

async function main() {
  const db = new ClassicLevel(process.argv[2]);
  await db.put('key', 'value');
  for (let i = 0; i < 50; i++) {
    await forget(db);
    await tidy(db);
  }
}
main();
