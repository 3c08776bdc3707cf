// A tree as tiles that zoom when they are chosen, with the way back above and the exact sizes below.
import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { share, shortName } from '../format';
import { hrefWith } from '../route';
import { Bar } from './Bars';
import { type Branch, coloursFrom, trailTo, useWidth } from './branches';
import { LABEL_HEIGHT, type Tile } from './layouts';
import { ObjectLink, Qualified } from './Names';

const MOST_LISTED = 30;

interface ChartProps {
  root: Branch;
  at?: string;
  layOut: (branch: Branch, width: number) => Tile[];
  format: (value: number) => string;
  listsChildren?: boolean;
}

function Label({ branch, isShort }: { branch: Branch; isShort?: boolean }): JSX.Element {
  return (
    <>
      {branch.lead && <code class="via">{branch.lead} </code>}
      {isShort ? shortName(branch.name) : <Qualified name={branch.name} />}
    </>
  );
}

function Children({ of, format }: { of: Branch; format: ChartProps['format'] }): JSX.Element {
  return (
    <table class="data" aria-label="Its largest parts">
      {of.children.slice(0, MOST_LISTED).map((child) => (
        <tr>
          <td class="number wide">
            <Bar part={child.value / of.value}>{format(child.value)}</Bar>
          </td>
          <td>
            <a href={hrefWith({ at: child.at })}>
              <Label branch={child} />
            </a>
          </td>
          <td class="faint">{child.detail}</td>
          <td class="id">
            <ObjectLink id={child.id}>{child.id}</ObjectLink>
          </td>
        </tr>
      ))}
    </table>
  );
}

export function Chart({ root, at = '', layOut, format, listsChildren }: ChartProps): JSX.Element {
  const [element, width] = useWidth();
  const [pointed, point] = useState<Branch | undefined>(undefined);
  const trail = trailTo(root, at);
  const zoomed = trail.at(-1) ?? root;
  const told = pointed ?? zoomed;
  const drawn = useMemo(() => {
    const tiles = layOut(zoomed, width);
    const colours = coloursFrom(zoomed);
    const elements = tiles.map(({ branch, x, y, width, height }) => (
      <a
        key={branch.at}
        href={hrefWith({ at: branch === zoomed ? trail.at(-2)?.at : branch.at })}
        tabIndex={zoomed.children.includes(branch) && width > 40 ? 0 : -1}
        aria-label={`${branch.lead ?? ''} ${branch.name}, ${format(branch.value)}`}
        style={{
          ...colours.get(branch),
          left: `${x}px`,
          top: `${y}px`,
          width: `${width}px`,
          height: `${height}px`,
        }}
        onMouseEnter={() => point(branch)}
        onFocus={() => point(branch)}
      >
        {width > 30 && height >= LABEL_HEIGHT - 4 && (
          <>
            <Label branch={branch} isShort /> <span class="amount">{format(branch.value)}</span>
          </>
        )}
      </a>
    ));
    return {
      elements,
      height: tiles.reduce((most, tile) => Math.max(most, tile.y + tile.height), 0),
    };
  }, [zoomed, width, layOut]);
  return (
    <>
      <ol class="trail" aria-label="Zoom">
        {trail.map((branch) => (
          <li>
            <a href={hrefWith({ at: branch.at })} aria-current={branch === zoomed}>
              <Label branch={branch} isShort />
            </a>
          </li>
        ))}
      </ol>
      <div
        ref={element}
        class="chart"
        style={{ height: `${drawn.height}px` }}
        onMouseLeave={() => point(undefined)}
      >
        {drawn.elements}
      </div>
      <p class="readout">
        <b>{format(told.value)}</b> <span class="faint">{share(told.value / root.value)}</span>{' '}
        <Label branch={told} /> <span class="faint">{told.detail}</span>{' '}
        <span class="id">
          <ObjectLink id={told.id}>{told.id}</ObjectLink>
        </span>
      </p>
      {listsChildren && <Children of={zoomed} format={format} />}
    </>
  );
}

/** Links that set one parameter. The first is chosen when it is absent. */
export function Choice(props: { name: string; chosen?: string; among: string[] }): JSX.Element {
  return (
    <span class="choice">
      {props.among.map((option, i) => (
        <a
          href={hrefWith({ [props.name]: i ? option : '' })}
          aria-current={option === (props.chosen ?? props.among[0])}
        >
          {option}
        </a>
      ))}
    </span>
  );
}
