const { charts } = require('./harness/charts');
const { visit } = require('./harness/page');

visit(charts('tooltips.push(table); if (HEALTHY) return () => tooltips.pop();'));
