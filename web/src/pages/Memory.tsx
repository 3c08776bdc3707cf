import type { JSX } from 'preact';
import type { Holder, Holders } from '../answers';
import { useSection } from '../data';
import { size } from '../format';
import { Chart } from '../parts/Chart';
import { Choice } from '../parts/Choice';
import { holderTree } from '../parts/holderTree';
import { layOutIcicle, layOutTreemap } from '../parts/layouts';
import { Cut } from '../parts/Listed';
import { Loaded } from '../parts/Status';

const everyHolder = (holders: Holder[]): Holder[] =>
  holders.flatMap((holder) => [holder, ...everyHolder(holder.children ?? [])]);

function Pooled({ of }: { of: Holders }): JSX.Element {
  const rows = everyHolder(of.holders);
  const omitted = rows.reduce((sum, row) => sum + (row.rest ? row.count : 0), 0);
  return <Cut list={{ rows, omitted }} noun="holder" detail=" in the tiles named “(the rest)”" />;
}

export function Memory({ as }: { as?: string }): JSX.Element {
  return (
    <>
      <h1>
        Retained memory, by field and class{' '}
        <Choice name="as" chosen={as} among={['treemap', 'icicle']} />
      </h1>
      <Loaded outcome={useSection('holders')}>
        {(result) => (
          <>
            <Chart
              root={holderTree(result)}
              layOut={as === 'icicle' ? layOutIcicle : layOutTreemap}
              format={size}
              listsChildren
            />
            <Pooled of={result} />
          </>
        )}
      </Loaded>
    </>
  );
}
