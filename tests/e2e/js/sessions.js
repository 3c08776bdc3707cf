// What test_source_maps.py minifies. Each Kept* class is held by the variable that it is named after.
class UserSession {
  constructor(token) { this.token = token; this.cart = new Array(500).fill(0.5); }
}
class KeptByBlockList {}
class KeptByLoopItem {}
class KeptByParameter {}
class KeptByRenamedField {}
class KeptByOuterValue {}
const sessionsByToken = new Map();
function rememberSession(token) { sessionsByToken.set(token, new UserSession(token)); }
const awkward = (text) => /[{"'`/]/.test(`${text}}é${`{${text.length / 2}`}`);
function withParameter(parameter, { field: renamedField = null } = {}) {
  return function readParameters() { return [parameter, renamedField]; };
}
function withShadow(outerValue) {
  const makeReader = (unrelated) => unrelated ? () => 1 : null;
  return [makeReader(awkward), () => outerValue];
}
const closures = [rememberSession, awkward, withShadow, withParameter];
if (process.argv[2]) {
  const blockList = [new KeptByBlockList()];
  closures.push(function readBlock() { return blockList; });
}
for (const loopItem of [new KeptByLoopItem()]) closures.push(() => loopItem);
closures.push(withParameter(new KeptByParameter(), { field: new KeptByRenamedField() }));
closures.push(withShadow(new KeptByOuterValue()));
globalThis.closures = closures;
for (let i = 0; i < 2000; i++) rememberSession('secret' + i);
require('v8').writeHeapSnapshot(process.argv[2]);
