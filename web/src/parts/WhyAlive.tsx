import type { JSX } from 'preact';
import type { Holding, Suspect, Why } from '../answers';
import { useSection, useView } from '../data';
import { Fold } from './Fold';
import { Listed, listOf } from './Listed';
import { Phrase } from './Names';
import { Path } from './Path';
import { Empty, Loaded } from './Status';

const idsOf = ({ path }: Holding): string => path.map((step) => step.id).join();

/** `why` gives the shortest paths, and the verdict the one that a programmer would recognise. For an
 * object on that path or below its suspect, this is the verdict's way there. */
function verdictsPath(id: string, shortest: Holding[], suspects: Suspect[]): Holding | undefined {
  const blamed = suspects.flatMap((suspect) => [suspect, ...suspect.other_holders]);
  const exact = blamed.find(({ path }) => path.at(-1)?.id === id);
  if (exact) return exact;
  for (const { holder, path } of blamed) {
    const at = path.findIndex((step) => step.id === id);
    if (at >= 0) return { holder: `On the way to ${holder}`, path: path.slice(0, at + 1) };
    for (const own of shortest) {
      const meeting = own.path.findIndex((step) => step.id === path.at(-1)?.id);
      if (meeting >= 0)
        return { holder: `Under ${holder}`, path: [...path, ...own.path.slice(meeting + 1)] };
    }
  }
  return undefined;
}

export function WhyAlive({ id }: { id: string }): JSX.Element {
  const suspects = [useSection('diff'), useSection('leaks')].flatMap(
    ({ result }) => result?.suspects ?? [],
  );
  return (
    <Loaded outcome={useView<Why>('why', { arg: id, limit: 5 })} quiet>
      {(why) => {
        const paths = listOf(why, 'paths');
        if (!paths.rows.length)
          return (
            <Empty>
              No root reaches it, so it is garbage.
              {why.cycle && ` It is kept by the cycle ${why.cycle}.`}
            </Empty>
          );
        const blamed = verdictsPath(id, paths.rows, suspects);
        const first = blamed && (paths.rows.find((row) => idsOf(row) === idsOf(blamed)) ?? blamed);
        const rows = first ? [first, ...paths.rows.filter((row) => row !== first)] : paths.rows;
        return (
          <Listed list={{ ...paths, rows }} noun="path">
            {(rows) =>
              rows.map((row, i) => (
                <Fold name={`why${i}`} startsOpen={!i} summary={<Phrase text={row.holder} />}>
                  <Path of={row} />
                </Fold>
              ))
            }
          </Listed>
        );
      }}
    </Loaded>
  );
}
