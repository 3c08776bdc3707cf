import type { JSX } from 'preact';
import type { ClassRow } from '../answers';
import { useSection } from '../data';
import { count, size } from '../format';
import { listOf } from '../parts/Listed';
import { ClassName } from '../parts/Names';
import { Loaded } from '../parts/Status';
import { type Column, Table } from '../parts/Table';

export const CLASS_COLUMNS: Column<ClassRow>[] = [
  { title: 'Retained', value: (row) => row.retained, format: size, hasBar: true },
  { title: 'Shallow', value: (row) => row.shallow, format: size, hasBar: true },
  { title: 'Objects', value: (row) => row.count, format: count },
  { title: 'Class', value: (row) => row.name, draw: (row) => <ClassName name={row.name} /> },
];

export function Classes(): JSX.Element {
  return (
    <>
      <h1>Classes</h1>
      <Loaded outcome={useSection('classes')}>
        {(result) => (
          <Table
            list={listOf(result, 'classes', 'main')}
            columns={CLASS_COLUMNS}
            noun="class"
            hasFilter
          />
        )}
      </Loaded>
    </>
  );
}
