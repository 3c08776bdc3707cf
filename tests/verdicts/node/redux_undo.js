const { healthy, ready } = require('./harness');
const { legacy_createStore: createStore } = require('redux');

const paint = (pixels, { at, colour }) => pixels.map((old, n) => (n === at ? colour : old));

function undoable(state = { past: [], present: new Array(1200).fill(0) }, action) {
  if (action.type === 'undo') return { past: state.past.slice(0, -1), present: state.past.at(-1) };
  if (action.type !== 'paint') return state;
  const past = [...state.past, state.present];
  return { past: healthy ? past.slice(-20) : past, present: paint(state.present, action) };
}

exports.store = createStore(undoable);
for (let i = 0; i < 1500; i++) exports.store.dispatch({ type: 'paint', at: i % 1200, colour: i });
ready();
