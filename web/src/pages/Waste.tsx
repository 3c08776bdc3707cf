import type { JSX } from 'preact';
import type { Waste as WasteAnswer, WasteRow } from '../answers';
import { useSection } from '../data';
import { count, share, size } from '../format';
import { Bar } from '../parts/Bars';
import { listOf } from '../parts/Listed';
import { ObjectLink, Phrase, Qualified } from '../parts/Names';
import { Loaded } from '../parts/Status';
import { type Column, Table } from '../parts/Table';

const spoken = (kind: string): string => kind.replace('_', ' ');

const COLUMNS: Column<WasteRow>[] = [
  { title: 'Saving', value: (row) => row.saving, format: size, hasBar: true },
  { title: 'Objects', value: (row) => row.count, format: count },
  {
    title: 'Kind',
    value: (row) => spoken(row.kind),
    draw: (row) => <span class="whole">{spoken(row.kind)}</span>,
  },
  {
    title: 'Held by',
    value: (row) => row.holder ?? '',
    draw: (row) => <Phrase text={row.holder ?? ''} />,
  },
  {
    title: 'Such as',
    value: (row) => row.value ?? row.class ?? '',
    draw: (row) => (
      <ObjectLink id={row.id}>
        {row.value ? (
          <code class="literal">{row.value}</code>
        ) : (
          <Qualified name={row.class ?? ''} />
        )}
      </ObjectLink>
    ),
  },
];

function Body({ of }: { of: WasteAnswer }): JSX.Element {
  return (
    <>
      <h1>
        {size(of.saving)} could be saved, {share(of.saving / of.bytes)} of reachable memory
      </h1>
      <table class="plain">
        {Object.entries(of.kinds).map(([kind, total]) => (
          <tr>
            <td class="number wide">
              {total.saving === null ? (
                'unknown'
              ) : (
                <Bar part={total.saving / of.saving}>{size(total.saving)}</Bar>
              )}
            </td>
            <td class="number faint">{total.count !== null && count(total.count)}</td>
            <td>
              {spoken(kind)} <span class="faint">{total.note}</span>
            </td>
          </tr>
        ))}
      </table>
      <h2>By field</h2>
      <Table list={listOf(of, 'waste', 'main')} columns={COLUMNS} noun="row" />
    </>
  );
}

export function Waste(): JSX.Element {
  return <Loaded outcome={useSection('waste')}>{(result) => <Body of={result} />}</Loaded>;
}
