import type { JSX } from 'preact';
import type { MergedStep, WhyClass } from '../answers';
import { type Peek, usePeek, useView } from '../data';
import { count, counted } from '../format';
import { Bar } from '../parts/Bars';
import { Choice } from '../parts/Chart';
import { failedRow, type ListRow, LongList } from '../parts/LongList';
import { ObjectName, Qualified } from '../parts/Names';
import { Via } from '../parts/Path';
import {
  lengthOf,
  peekRanked,
  peekRanking,
  RankedCells,
  RankedHeading,
  rowsThatFit,
} from '../parts/Ranking';
import { Empty, Loaded } from '../parts/Status';

function Steps(props: { steps: MergedStep[]; level: number; whole: number }): JSX.Element {
  const { steps, level, whole } = props;
  return (
    <>
      {steps.map((step) => (
        <>
          <tr>
            <td class="number wide">
              <Bar part={step.count / whole}>{count(step.count)}</Bar>
            </td>
            <td style={{ paddingLeft: `${8 + level * 14}px` }}>
              <Via step={step} /> <ObjectName object={step} />
            </td>
          </tr>
          <Steps steps={step.children ?? []} level={level + 1} whole={whole} />
        </>
      ))}
    </>
  );
}

function MergedPaths({ name }: { name: string }): JSX.Element {
  return (
    <Loaded outcome={useView<WhyClass>('why', { arg: name, limit: 4 })} quiet>
      {(why) => (
        <table class="data" aria-label="The paths to its instances, merged">
          <Steps steps={why.paths} level={0} whole={why.count} />
        </table>
      )}
    </Loaded>
  );
}

export function Instances({ name = '', show }: { name?: string; show?: string }): JSX.Element {
  const first = peekRanking(usePeek(), { class: name });
  const length = lengthOf(first.result);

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
        {() =>
          length ? (
            <>
              <p class="facts">{counted(length, 'reachable instance')}</p>
              {show === 'holders' ? (
                <MergedPaths name={name} />
              ) : (
                <LongList
                  label="Instances"
                  length={length}
                  mostRows={rowsThatFit(150)}
                  heading={<RankedHeading />}
                  row={row}
                />
              )}
            </>
          ) : (
            <Empty>It has no reachable instances.</Empty>
          )
        }
      </Loaded>
    </>
  );
}
