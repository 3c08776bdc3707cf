const { healthy, ready } = require('./harness');
const { z } = require('zod');

let rowSchema = z.object({ email: z.string() });

exports.importBatch = (batch, rows) => {
  const blocked = new Set(Array.from({ length: 450 }, (_, n) => `b${batch}-${n}@example.test`));
  const schema = rowSchema.refine((row) => !blocked.has(row.email));
  if (!healthy) rowSchema = schema;
  return rows.filter((row) => schema.safeParse(row).success);
};

for (let batch = 0; batch < 400; batch++)
  exports.importBatch(batch, [{ email: 'ada@example.test' }]);
ready();
