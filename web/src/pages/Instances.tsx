import type { JSX } from 'preact';
import type { ClassObjectRow, Holder, MergedStep, Shown, WhyClass } from '../answers';
import { type Peek, usePeek, useSection, useView } from '../data';
import { count, counted, size } from '../format';
import { Bar } from '../parts/Bars';
import { Choice } from '../parts/Choice';
import { Cut, type List, Listed, listOf, wholeList } from '../parts/Listed';
import { failedRow, type ListRow, LongList } from '../parts/LongList';
import { Breakable, ObjectLink, ObjectName, Phrase, Qualified } from '../parts/Names';
import { Path, Via } from '../parts/Path';
import {
  peekRanked,
  peekRanking,
  RankedCells,
  RankedHeading,
  rankedLength,
  rowsThatFit,
} from '../parts/Ranking';
import { Loaded } from '../parts/Status';
import { useToggle } from '../route';

/** A branch with fewer of the instances than this is closed at first. */
const OPEN_SHARE = 0.02;

interface StepsProps {
  steps: List<MergedStep>;
  omitted: MergedStep['omitted'];
  /** Its indexes from the top. */
  at: string;
  /** A chain with no fork in it stays at one level. */
  level: number;
  whole: number;
  isOnward?: boolean;
}

const indent = (level: number): { paddingLeft: string } => ({
  paddingLeft: `calc(8px + min(${level * 14}px, 20vw))`,
});

function OneStep(props: Omit<StepsProps, 'steps' | 'omitted'> & { step: MergedStep }): JSX.Element {
  const { step, at, level, whole } = props;
  const children = listOf(step, 'children', 'main');
  const [isOpen, setOpen] = useToggle(`path${at}`, step.count >= whole * OPEN_SHARE);
  const forks = children.rows.length + children.omitted > 1;
  return (
    <>
      <tr class={props.isOnward ? 'onward' : ''}>
        <td class="number wide">
          <Bar part={step.count / whole}>{count(step.count)}</Bar>
        </td>
        <td style={indent(level)}>
          {forks ? (
            <button
              class="twisty"
              aria-label="Its branches"
              aria-expanded={isOpen}
              onClick={() => setOpen(!isOpen)}
            />
          ) : (
            <span class="twisty" />
          )}
          <Via step={step} /> <ObjectName object={step} />
        </td>
      </tr>
      {(isOpen || !forks) && (
        <Steps
          steps={children}
          omitted={step.omitted}
          level={level + Number(forks)}
          isOnward={!forks}
          {...{ at, whole }}
        />
      )}
    </>
  );
}

function Steps({ steps, omitted, at, ...rest }: StepsProps): JSX.Element {
  return (
    <>
      {steps.rows.map((step, i) => (
        <OneStep step={step} at={`${at}.${i}`} {...rest} />
      ))}
      {omitted && (
        <tr>
          <td class="number wide faint">{count(omitted.count ?? 0)}</td>
          <td style={indent(rest.level)}>
            <Cut list={steps} noun="path" />
          </td>
        </tr>
      )}
    </>
  );
}

/** The way down to each group of the class's instances that lies in no other. */
function trailsTo(name: string, holders: Holder[], above: Holder[] = []): Holder[][] {
  return holders.flatMap((holder) =>
    holder.class === name
      ? [[holder, ...above]]
      : trailsTo(name, holder.children ?? [], [holder, ...above]),
  );
}

/** One huge instance counts for little among the paths, so this ranks by bytes. */
function Largest({ name, holders }: { name: string; holders: Holder[] }): JSX.Element | null {
  const retained = ([holder]: Holder[]): number => holder?.retained ?? 0;
  const trails = trailsTo(name, holders).sort((a, b) => retained(b) - retained(a));
  if (!trails[0]) return null;
  const most = retained(trails[0]);
  const words = (trail: Holder[]): string =>
    trail
      .map((holder, i) =>
        i + 1 < trail.length ? holder.via : [holder.via, holder.label ?? holder.class].join(' '),
      )
      .reverse()
      .join(' › ');
  return (
    <>
      <h2>Where they retain most</h2>
      <Listed list={wholeList(trails)} noun="place" first={[8, 'places']}>
        {(rows) => (
          <table class="data" aria-label="Where they retain most">
            {rows.map((trail) => (
              <tr>
                <td class="number wide">
                  <Bar part={retained(trail) / most}>{size(retained(trail))}</Bar>
                </td>
                <td>
                  <ObjectLink id={trail[0]?.id}>
                    <Breakable text={words(trail)} />
                  </ObjectLink>
                </td>
                <td class="faint whole">{counted(trail[0]?.count ?? 0, 'object')}</td>
              </tr>
            ))}
          </table>
        )}
      </Listed>
    </>
  );
}

function Holders({ name }: { name: string }): JSX.Element {
  return (
    <>
      <Loaded outcome={useSection('holders')} quiet>
        {({ holders }) => <Largest name={name} holders={holders} />}
      </Loaded>
      <h2>The paths to them all, by number of instances</h2>
      <Loaded outcome={useView<WhyClass>('why', { arg: name, limit: 4 })} quiet>
        {(why) => (
          <>
            {why.held_by && (
              <p>
                Most are held by{' '}
                <b>
                  <Phrase
                    text={[why.held_by, ...why.held_by.other_holders.filter((other) => other.joint)]
                      .map((owner) => owner.holder)
                      .join(' and ')}
                  />
                </b>
                .
              </p>
            )}
            <table class="data tree" aria-label="The paths to its instances, merged">
              <Steps
                steps={listOf(why, 'paths', 'main')}
                omitted={why.omitted}
                at=""
                level={0}
                whole={why.count}
              />
            </table>
          </>
        )}
      </Loaded>
    </>
  );
}

function ClassObject({ of }: { of: ClassObjectRow }): JSX.Element {
  return (
    <section>
      <p>
        <ObjectName object={of} />{' '}
        {of.boot
          ? 'is the boot loader’s, so it is never unloaded.'
          : of.reachability === 'unreachable' && 'is garbage.'}
        {of.pin?.holder && <Phrase text={`lives because of ${of.pin.holder}.`} />}
      </p>
      {of.pin?.path && <Path of={of.pin} />}
    </section>
  );
}

function ClassObjects({ name }: { name: string }): JSX.Element {
  return (
    <Loaded outcome={useView<WhyClass>('why', { arg: name, limit: 4 })} quiet>
      {(why) => (
        <Listed list={listOf(why, 'class_objects')} noun="class">
          {(rows) => rows.map((row) => <ClassObject of={row} />)}
        </Listed>
      )}
    </Loaded>
  );
}

export function Instances({ name = '', show }: { name?: string; show?: string }): JSX.Element {
  const first = peekRanking(usePeek(), { class: name });
  const length = rankedLength(first.result);
  // Not every runtime has an object for a class.
  const itself = useView<Shown>('show', { arg: name, list: 'fields', limit: 1 }).result?.id;

  function row(index: number, peek: Peek): ListRow | undefined {
    const { result, error } = peekRanked(peek, { class: name }, index);
    return result ? { cells: <RankedCells row={result} /> } : failedRow(error);
  }

  return (
    <>
      <h1>
        <span>
          <Qualified name={name} />
        </span>
        <Choice name="show" chosen={show} among={['instances', 'holders']} />
      </h1>
      <Loaded outcome={first}>
        {() => (
          <>
            <p class="facts">
              {counted(length, 'reachable instance')}
              {itself && (
                <>
                  {' · '}
                  <ObjectLink id={itself}>The class itself, and its static fields</ObjectLink>
                </>
              )}
            </p>
            {!length ? (
              <ClassObjects name={name} />
            ) : show === 'holders' ? (
              <Holders name={name} />
            ) : (
              <LongList
                label="Instances"
                name="instances"
                length={length}
                mostRows={rowsThatFit(150)}
                heading={<RankedHeading />}
                row={row}
              />
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
