import type { JSX } from 'preact';
import type { ClassChange, Diff } from '../answers';
import { useSection } from '../data';
import { baseName, change, count, counted, size } from '../format';
import { ClassName } from '../parts/Names';
import { inTurn, Plot, Sparkline } from '../parts/Plot';
import { Loaded, Omitted } from '../parts/Status';
import { SuspectCard } from '../parts/SuspectCard';
import { type Column, Table } from '../parts/Table';

export function growthHeadline({ suspects, dumps }: Diff): string {
  const holders = suspects.length ? counted(suspects.length, 'holder') : 'No holder';
  return `${holders} grew as memory went from ${size(dumps[0]?.bytes ?? 0)} to ${size(dumps.at(-1)?.bytes ?? 0)}`;
}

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
  const plot = (label: string, sizes: number[]): JSX.Element => (
    <Plot label={label} points={inTurn(sizes)} format={size} ends={ends} />
  );
  return (
    <>
      <h1>{growthHeadline(of)}</h1>
      {plot(
        'Reachable memory in each dump',
        of.dumps.map((dump) => dump.bytes),
      )}
      {of.suspects.map((suspect, i) => (
        <SuspectCard
          rank={i + 1}
          suspect={suspect}
          claim={
            <>
              grew by <b>{size(suspect.growth)}</b>
              {suspect.steady && ', at every step'}
            </>
          }
          aside={plot('What it holds in each dump', suspect.sizes)}
        />
      ))}
      <h2>Classes</h2>
      <Table rows={of.classes} columns={COLUMNS} sortedBy="Growth" />
      <Omitted of={of} noun="change" />
    </>
  );
}

export function Growth(): JSX.Element {
  return <Loaded outcome={useSection('diff')}>{(result) => <Body of={result} />}</Loaded>;
}
