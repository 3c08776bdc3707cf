const { healthy, ready } = require('./harness');
const { createSelector, lruMemoize } = require('reselect');

const state = { rows: Array.from({ length: 3000 }, (_, id) => ({ id })) };
const selectWindow = createSelector(
  [(root) => root.rows, (root, offset) => offset],
  (rows, offset) => rows.slice(offset, offset + 1000),
  healthy ? { memoize: lruMemoize, argsMemoize: lruMemoize } : {},
);
exports.onScroll = (offset) => selectWindow(state, offset).length;

for (let offset = 0; offset < 1600; offset++) exports.onScroll(offset);
ready();
