// A React page that shows 60 tables in turn. `effect` is run with each, as `table`.
'use strict';

exports.charts = (effect) => `import React, { useEffect, useRef } from 'react';
import { flushSync } from 'react-dom';
import { createRoot } from 'react-dom/client';
const tooltips = [];
function Chart({ n }) {
  const ref = useRef();
  useEffect(() => {
    const table = ref.current;
    ${effect}
  }, []);
  const rows = Array.from({ length: 200 }, (_, i) => <tr key={i}><td>{n}:{i}</td></tr>);
  return <table ref={ref}><tbody>{rows}</tbody></table>;
}
const root = createRoot(document.getElementById('app'));
window.run = async () => {
  for (let n = 0; n <= 61; n++) {
    flushSync(() => root.render(n < 60 ? <Chart key={n} n={n} /> : <p key={n} />));
    await new Promise((done) => setTimeout(done, n < 60 ? 0 : 200));
  }
};`;
