import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { AllocationSite, Allocs } from '../answers';
import { useSection } from '../data';
import { duration, place, size } from '../format';
import * as headlines from '../headlines';
import { branchesOf, rootOf } from '../parts/branches';
import { Chart } from '../parts/Chart';
import { Choice } from '../parts/Choice';
import { layOutIcicle } from '../parts/layouts';
import { listOf } from '../parts/Listed';
import { Qualified } from '../parts/Names';
import { Recorded } from '../parts/Recorded';
import { Empty, Loaded } from '../parts/Status';
import { type Column, Table } from '../parts/Table';
import { useParameters } from '../route';

const COLUMNS: Column<AllocationSite>[] = [
  { title: 'Live', value: (row) => row.live_bytes, format: size, hasBar: true },
  { title: 'Allocated', value: (row) => row.allocated_bytes, format: size, hasBar: true },
  { title: 'Mean age', value: (row) => row.age_ns, format: (age) => (age ? duration(age) : '') },
  { title: 'Place', value: place },
  { title: 'Mostly', value: (row) => row.class, draw: (row) => <Qualified name={row.class} /> },
];

function Body({ of }: { of: Allocs }): JSX.Element {
  const { bytes } = useParameters();
  const key = bytes === 'allocated' ? 'allocated_bytes' : 'live_bytes';
  const root = useMemo(
    () =>
      rootOf(
        'All allocations',
        branchesOf(of.tree, (node) => ({ name: node.name, value: node[key] })),
        of[key],
      ),
    [of, key],
  );
  return (
    <>
      <h1>
        {headlines.allocations(of)}{' '}
        <Choice name="bytes" chosen={bytes} among={['live', 'allocated']} />
      </h1>
      <p class="facts">
        Each class, then the methods that allocated it, and below them their callers.
      </p>
      {root.value ? (
        <Chart root={root} layOut={layOutIcicle} format={size} />
      ) : (
        <Empty>No sample survived.</Empty>
      )}
      <h2>By line</h2>
      <Table list={listOf(of, 'sites', 'main')} columns={COLUMNS} noun="site" />
    </>
  );
}

function OneRecording({ file }: { file: string }): JSX.Element {
  return <Loaded outcome={useSection('allocs', file)}>{(result) => <Body of={result} />}</Loaded>;
}

export const Allocations = (): JSX.Element => <Recorded section="allocs" Body={OneRecording} />;
