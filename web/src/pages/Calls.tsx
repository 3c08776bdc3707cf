import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Call, Place, Trace, Watched } from '../answers';
import { useSection } from '../data';
import { count, counted, duration, place, size } from '../format';
import * as headlines from '../headlines';
import { branchesOf, type Described, rootOf } from '../parts/branches';
import { Chart } from '../parts/Chart';
import { layOutIcicle } from '../parts/layouts';
import { Cut, lengthOf, type List, Listed, listOf } from '../parts/Listed';
import { Breakable, literal, Qualified } from '../parts/Names';
import { Recorded } from '../parts/Recorded';
import { Stack } from '../parts/Stack';
import { Loaded } from '../parts/Status';
import { type Column, Table } from '../parts/Table';

const METHODS: Column<Call>[] = [
  { title: 'Self', value: (row) => row.self_ns, format: duration, hasBar: true },
  { title: 'Total', value: (row) => row.total_ns, format: duration, hasBar: true },
  { title: 'Calls', value: (row) => row.calls, format: count },
  { title: 'Unwinds', value: (row) => row.unwinds, format: count },
  { title: 'Method', value: (row) => row.name, draw: (row) => <Qualified name={row.name} /> },
];

const COUNT: Column<{ count: number }> = {
  title: 'Count',
  value: (row) => row.count,
  format: count,
  hasBar: true,
};

const PLACE: Column<Place> = { title: 'Place', value: place };

const describe = (call: Call): Described => ({
  name: call.name,
  value: call.total_ns,
  detail: `${counted(call.calls, 'call')}, ${duration(call.self_ns)} in itself`,
});

function Access({ of, rank }: { of: Watched; rank: number }): JSX.Element {
  const { value, instance, thread } = of.last;
  const last = [
    value && (value.value === undefined ? (value.class ?? 'an object') : literal(value)),
    instance && `in instance ${instance}${of.other_instances ? ' (of several)' : ''}`,
    thread && `on thread "${thread}"${of.other_threads ? ' (of several)' : ''}`,
  ].filter(Boolean);
  return (
    <article class="card">
      <h2>
        <span class="rank">{rank}</span>
        <span>
          <b>
            <Breakable text={of.field} />
          </b>
          : {counted(of.count, of.use ?? of.access)} by{' '}
          <b>
            <Breakable text={place(of)} />
          </b>
        </span>
      </h2>
      {last.length > 0 && (
        <p class="text">
          The last: {of.use && 'to '}
          {last.join(', ')}
        </p>
      )}
      <section>
        <Stack frames={listOf(of, 'stack')} name={`access${rank}`} />
      </section>
    </article>
  );
}

function Tally<Row>(props: {
  title: string;
  list: List<Row>;
  columns: Column<Row>[];
}): JSX.Element | null {
  return lengthOf(props.list) ? (
    <>
      <h2>{props.title}</h2>
      <Table list={props.list} columns={props.columns} noun="row" name={props.title} />
    </>
  ) : null;
}

function Tallies({ of }: { of: Trace }): JSX.Element {
  return (
    <>
      <Tally
        title="Exceptions"
        list={listOf(of, 'exceptions')}
        columns={[
          COUNT,
          { title: 'Exception', value: (row) => row.class },
          { title: 'Thrown in', value: (row) => place(row.thrown ?? {}) },
          {
            title: 'Caught in',
            value: (row) => (row.caught ? place(row.caught) : 'code that was not traced'),
          },
        ]}
      />
      <Tally
        title="Virtual and interface calls"
        list={listOf(of, 'callees')}
        columns={[COUNT, PLACE, { title: 'Calls', value: (row) => row.callee }]}
      />
      <Tally
        title="Branches"
        list={listOf(of, 'branches')}
        columns={[
          COUNT,
          { title: 'Taken', value: (row) => row.taken, format: count },
          { title: 'Not taken', value: (row) => row.not_taken, format: count },
          { title: 'Place', value: (row) => `${place(row)}, at ${row.location}` },
        ]}
      />
      <Tally
        title="Fields"
        list={listOf(of, 'fields')}
        columns={[COUNT, PLACE, { title: 'Access', value: (row) => `${row.access}s ${row.field}` }]}
      />
      <Tally title="Lines" list={listOf(of, 'lines')} columns={[COUNT, PLACE]} />
      <Tally
        title="Allocations"
        list={listOf(of, 'allocations')}
        columns={[
          COUNT,
          { title: 'Size', value: (row) => row.bytes, format: size },
          { title: 'Class', value: (row) => row.class },
          PLACE,
        ]}
      />
      <Tally
        title="Not fully traced"
        list={listOf(of, 'caveats')}
        columns={[
          { title: 'Method', value: (row) => row.name },
          { title: 'Reason', value: (row) => (row.left_alone ? 'left alone: ' : '') + row.reason },
        ]}
      />
    </>
  );
}

function Body({ of }: { of: Trace }): JSX.Element {
  const root = useMemo(() => rootOf('All calls', branchesOf(of.tree, describe)), [of]);
  return (
    <>
      <h1>{headlines.calls(of)}</h1>
      {of.dropped > 0 && (
        <p class="notice">
          {count(of.dropped)} of {count(of.dropped + of.events)} events were dropped.
        </p>
      )}
      <Listed list={listOf(of, 'watched')} noun="place" first={[20, 'watched']}>
        {(rows) => rows.map((row, i) => <Access of={row} rank={i + 1} />)}
      </Listed>
      {of.calls > 0 && (
        <>
          <Chart root={root} layOut={layOutIcicle} format={duration} />
          <Cut list={listOf(of, 'tree')} noun="branch" detail=" of this tree" />
          <h2>Methods</h2>
          <Table list={listOf(of, 'methods')} columns={METHODS} noun="method" hasFilter />
        </>
      )}
      <Tallies of={of} />
    </>
  );
}

function OneTrace({ file }: { file: string }): JSX.Element {
  return <Loaded outcome={useSection('trace', file)}>{(result) => <Body of={result} />}</Loaded>;
}

export const Calls = (): JSX.Element => <Recorded section="trace" Body={OneTrace} />;
