import type { JSX } from 'preact';
import type { ClassChange, Diff } from '../answers';
import { useSection } from '../data';
import { baseName, change, count, size } from '../format';
import * as headlines from '../headlines';
import { Listed, listOf } from '../parts/Listed';
import { ClassName } from '../parts/Names';
import { Overview } from '../parts/Overview';
import { inTurn, Plot, Sparkline } from '../parts/Plot';
import { Empty, Loaded } from '../parts/Status';
import { SuspectCard } from '../parts/SuspectCard';
import { type Column, Table } from '../parts/Table';

const COLUMNS: Column<ClassChange>[] = [
  {
    title: 'Growth',
    value: (row) => row.shallow_change,
    format: (n) => change(n, size),
    hasBar: true,
  },
  { title: 'Objects', value: (row) => row.count_change, format: (n) => change(n, count) },
  { title: 'Size now', value: (row) => row.shallow, format: size },
  {
    title: 'Trend',
    value: (row) => row.shallow_change / row.shallow,
    format: size,
    draw: (row) => <Sparkline values={row.sizes} />,
  },
  { title: 'Class', value: (row) => row.name, draw: (row) => <ClassName name={row.name} /> },
];

function Body({ of }: { of: Diff }): JSX.Element {
  const ends: [string, string] = [
    baseName(of.dumps[0]?.file ?? ''),
    baseName(of.dumps.at(-1)?.file ?? ''),
  ];
  const offHeap = [of.dumps[0]?.off_heap ?? 0, of.dumps.at(-1)?.off_heap ?? 0] as const;
  const plot = (label: string, sizes: number[]): JSX.Element => (
    <Plot label={label} points={inTurn(sizes)} format={size} ends={ends} />
  );
  return (
    <>
      <h1>{headlines.growth(of)}</h1>
      {of.bytes_change < 0 && !of.suspects.length && (
        <p class="notice">
          Memory shrank from {ends[0]} to {ends[1]}. If {ends[1]} is the older, give the dumps
          again, oldest first.
        </p>
      )}
      {Math.abs(offHeap[1] - offHeap[0]) >= of.threshold && (
        <p>
          Off the heap it went from {size(offHeap[0])} to {size(offHeap[1])}.
        </p>
      )}
      <Overview />
      {!of.suspects.length && (
        <Empty>Nothing of the program’s own grew by {size(of.threshold)}.</Empty>
      )}
      <Listed list={listOf(of, 'suspects')} noun="holder">
        {(suspects) =>
          suspects.map((suspect, i) => (
            <SuspectCard
              rank={i + 1}
              suspect={suspect}
              claim={() => (
                <>
                  grew by <b>{size(suspect.growth)}</b>
                  {suspect.steady && ', at every step'}
                </>
              )}
              aside={plot('What it holds in each dump', suspect.sizes)}
            />
          ))
        }
      </Listed>
      <h2>Reachable memory</h2>
      {plot(
        'Reachable memory in each dump',
        of.dumps.map((dump) => dump.bytes),
      )}
      <h2>Classes</h2>
      <Table list={listOf(of, 'classes', 'main')} columns={COLUMNS} noun="class" />
    </>
  );
}

export function Growth(): JSX.Element {
  return <Loaded outcome={useSection('diff')}>{(result) => <Body of={result} />}</Loaded>;
}
