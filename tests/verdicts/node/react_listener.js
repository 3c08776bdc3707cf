const { charts } = require('./harness/charts');
const { visit } = require('./harness/page');

visit(
  charts(`function onResize() { table.style.width = innerWidth + 'px'; }
    addEventListener('resize', onResize);
    if (HEALTHY) return () => removeEventListener('resize', onResize);`),
  { minify: true },
);
