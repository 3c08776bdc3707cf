import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { AllocationSite, Allocs } from '../answers';
import { useSection } from '../data';
import { duration, place, size } from '../format';
import { branchesOf, rootOf } from '../parts/branches';
import { Chart, Choice } from '../parts/Chart';
import { layOutIcicle } from '../parts/layouts';
import { Qualified } from '../parts/Names';
import { Empty, Loaded, Omitted } from '../parts/Status';
import { type Column, Table } from '../parts/Table';

export const allocationsHeadline = (allocs: Allocs): string =>
  `About ${size(allocs.live_bytes)} survives of ${size(allocs.allocated_bytes)} allocated`;

const COLUMNS: Column<AllocationSite>[] = [
  { title: 'Live', value: (row) => row.live_bytes, format: size, hasBar: true },
  { title: 'Allocated', value: (row) => row.allocated_bytes, format: size, hasBar: true },
  { title: 'Mean age', value: (row) => row.age_ns, format: (age) => (age ? duration(age) : '') },
  { title: 'Place', value: place },
  { title: 'Mostly', value: (row) => row.class, draw: (row) => <Qualified name={row.class} /> },
];

function Body({ of, at, bytes }: { of: Allocs; at?: string; bytes?: string }): JSX.Element {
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
        {allocationsHeadline(of)}{' '}
        <Choice name="bytes" chosen={bytes} among={['live', 'allocated']} />
      </h1>
      <p class="facts">
        Each class, then the methods that allocated it, and below them their callers.
      </p>
      {root.value ? (
        <Chart root={root} at={at} layOut={layOutIcicle} format={size} />
      ) : (
        <Empty>No sample survived.</Empty>
      )}
      <h2>By line</h2>
      <Table rows={of.sites} columns={COLUMNS} sortedBy="Live" />
      <Omitted of={of} noun="site" />
    </>
  );
}

export function Allocations(props: { at?: string; bytes?: string }): JSX.Element {
  return (
    <Loaded outcome={useSection('allocs')}>{(result) => <Body of={result} {...props} />}</Loaded>
  );
}
