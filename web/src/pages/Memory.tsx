import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Holder } from '../answers';
import { useSection } from '../data';
import { counted, size } from '../format';
import { branchesOf, type Described, rootOf } from '../parts/branches';
import { Chart, Choice } from '../parts/Chart';
import { layOutIcicle, layOutTreemap } from '../parts/layouts';
import { Loaded } from '../parts/Status';

const describe = (holder: Holder): Described => ({
  lead: holder.via,
  name: holder.label ?? holder.class ?? '',
  value: holder.retained,
  detail: counted(holder.count, holder.rest ? 'smaller holder' : 'object'),
  id: holder.id,
  isRest: holder.rest,
});

export function Memory({ at, as }: { at?: string; as?: string }): JSX.Element {
  const outcome = useSection('holders');
  const { result } = outcome;
  const root = useMemo(
    () =>
      rootOf('All reachable memory', branchesOf(result?.holders ?? [], describe), result?.bytes),
    [result],
  );
  return (
    <>
      <h1>
        Retained memory, by field and class{' '}
        <Choice name="as" chosen={as} among={['treemap', 'icicle']} />
      </h1>
      <Loaded outcome={outcome}>
        {() => (
          <Chart
            root={root}
            at={at}
            layOut={as === 'icicle' ? layOutIcicle : layOutTreemap}
            format={size}
            listsChildren
          />
        )}
      </Loaded>
    </>
  );
}
