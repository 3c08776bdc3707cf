import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Call, Trace } from '../answers';
import { useSection } from '../data';
import { count, counted, duration } from '../format';
import { branchesOf, type Described, rootOf } from '../parts/branches';
import { Chart } from '../parts/Chart';
import { layOutIcicle } from '../parts/layouts';
import { Qualified } from '../parts/Names';
import { Loaded } from '../parts/Status';
import { type Column, Table } from '../parts/Table';

export const callsHeadline = (trace: Trace): string => `${counted(trace.calls, 'call')} traced`;

const COLUMNS: Column<Call>[] = [
  { title: 'Self', value: (row) => row.self_ns, format: duration, hasBar: true },
  { title: 'Total', value: (row) => row.total_ns, format: duration, hasBar: true },
  { title: 'Calls', value: (row) => row.calls, format: count },
  { title: 'Unwinds', value: (row) => row.unwinds, format: count },
  { title: 'Method', value: (row) => row.name, draw: (row) => <Qualified name={row.name} /> },
];

const describe = (call: Call): Described => ({
  name: call.name,
  value: call.total_ns,
  detail: `${counted(call.calls, 'call')}, ${duration(call.self_ns)} in itself`,
});

function Body({ of, at }: { of: Trace; at?: string }): JSX.Element {
  const root = useMemo(() => rootOf('All calls', branchesOf(of.tree, describe)), [of]);
  return (
    <>
      <h1>{callsHeadline(of)}</h1>
      <Chart root={root} at={at} layOut={layOutIcicle} format={duration} />
      <h2>Methods</h2>
      <Table rows={of.methods} columns={COLUMNS} sortedBy="Self" filters="methods" />
    </>
  );
}

export function Calls({ at }: { at?: string }): JSX.Element {
  return <Loaded outcome={useSection('trace')}>{(result) => <Body of={result} at={at} />}</Loaded>;
}
