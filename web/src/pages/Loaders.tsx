import type { JSX } from 'preact';
import type { Loader, LoaderGroup, Loaders as LoadersAnswer, LoaderFigures, Pin } from '../answers';
import { useView } from '../data';
import { count, counted, shortName, size } from '../format';
import { lengthOf, Listed, listOf } from '../parts/Listed';
import { ClassName, ObjectLink, ObjectName, Phrase, Qualified } from '../parts/Names';
import { Loaded } from '../parts/Status';
import { type Column, Table } from '../parts/Table';
import { href } from '../route';

const FIGURES: Column<LoaderFigures>[] = [
  { title: 'Retained', value: (row) => row.retained, format: size, hasBar: true },
  { title: 'Classes', value: (row) => row.classes, format: count },
  { title: 'Duplicates', value: (row) => row.duplicates, format: count },
  { title: 'Instances', value: (row) => row.instances, format: count },
];

const TARGETS = { loader: '', class: ', by one of its classes', instance: ', by an instance' };

function Pinned({ by }: { by: Pin }): JSX.Element {
  return (
    <>
      <span class="faint">{by.strong ? 'pinned by ' : 'weakly held by '}</span>
      <ObjectLink id={by.id}>
        <Phrase text={by.holder} />
      </ObjectLink>
      <span class="faint">{TARGETS[by.target]}</span>
    </>
  );
}

function Group({ of }: { of: LoaderGroup }): JSX.Element {
  const name = <Qualified name={of.class} />;
  return (
    <>
      {of.id ? <a href={href('loaders', { name: of.class })}>{name}</a> : name}
      {of.stopped > 0 && <span class="tag alert">{count(of.stopped)} stopped</span>}
      {of.unreachable > 0 && <span class="tag">{count(of.unreachable)} more are garbage</span>}
      <Listed list={listOf(of, 'parents', 'fixed')} noun="parent">
        {(parents) =>
          parents.length > 0 && (
            <div class="faint">
              under {parents.map((parent) => shortName(parent.class)).join(', ')}
            </div>
          )
        }
      </Listed>
      <Listed list={listOf(of, 'pins', 'fixed')} noun="pin">
        {(pins) =>
          pins.map((pin) => (
            <div>
              {of.count > 1 && `${count(pin.count)} of ${count(of.sampled ?? 0)} looked at: `}
              <Pinned by={pin} />
            </div>
          ))
        }
      </Listed>
    </>
  );
}

function Member({ of }: { of: Loader }): JSX.Element {
  return (
    <>
      <ObjectName object={of} /> {of.name && <code class="literal">{of.name}</code>}
      {of.stopped && <span class="tag alert">stopped</span>}
      {of.parent && (
        <div class="faint">
          under <ObjectName object={of.parent} />
        </div>
      )}
      {of.pin && (
        <div>
          <Pinned by={of.pin} />
        </div>
      )}
    </>
  );
}

const GROUPS: Column<LoaderGroup>[] = [
  ...FIGURES,
  { title: 'Loaders', value: (row) => row.count, format: count },
  { title: 'Class of loader', value: (row) => row.class, draw: (row) => <Group of={row} /> },
];

const MEMBERS: Column<Loader>[] = [
  ...FIGURES,
  { title: 'Loader', value: (row) => row.name ?? row.id, draw: (row) => <Member of={row} /> },
];

const DUPLICATES: Column<{ name: string; count: number }>[] = [
  { title: 'Loaders', value: (row) => row.count, format: count, hasBar: true },
  { title: 'Class', value: (row) => row.name, draw: (row) => <ClassName name={row.name} /> },
];

function Groups({ of }: { of: LoadersAnswer }): JSX.Element {
  const duplicates = listOf(of, 'duplicates');
  return (
    <>
      <h1>
        {counted(of.count, 'class loader')}, with {counted(of.classes, 'class')}
      </h1>
      <Table list={listOf(of, 'loaders', 'main')} columns={GROUPS} noun="group" />
      {lengthOf(duplicates) > 0 && (
        <>
          <h2>Classes that several loaders define</h2>
          <Table list={duplicates} columns={DUPLICATES} noun="class" name="duplicates" />
        </>
      )}
    </>
  );
}

export function Loaders({ name }: { name?: string }): JSX.Element {
  return (
    <Loaded outcome={useView<LoadersAnswer>('loaders', { arg: name, limit: 50 })}>
      {(result) =>
        name ? (
          <>
            <h1>
              <span>
                Each <Qualified name={name} />
              </span>
            </h1>
            <Table list={listOf(result, 'members', 'main')} columns={MEMBERS} noun="loader" />
          </>
        ) : (
          <Groups of={result} />
        )
      }
    </Loaded>
  );
}
