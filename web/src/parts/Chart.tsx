// A tree as tiles that zoom when they are chosen, with the way back above and the exact sizes below.
import type { JSX } from 'preact';
import { useContext, useLayoutEffect, useState } from 'preact/hooks';
import { share } from '../format';
import { linkWith, RouteContext } from '../route';
import { Bar } from './Bars';
import { type Branch, trailTo } from './branches';
import type { Layout } from './layouts';
import { Listed, wholeList } from './Listed';
import { ObjectLink } from './Names';
import { Label, Tiles } from './Tiles';

const FIRST_LISTED = 30;

interface ChartProps {
  root: Branch;
  layOut: Layout;
  format: (value: number) => string;
  listsChildren?: boolean;
}

function Children({ of, format }: { of: Branch; format: ChartProps['format'] }): JSX.Element {
  const largestFirst = [...of.children].sort((a, b) => b.value - a.value);
  return (
    <Listed list={wholeList(largestFirst)} noun="part" first={[FIRST_LISTED, 'parts']}>
      {(children) => (
        <table class="data" aria-label="Its largest parts">
          {children.map((child) => (
            <tr>
              <td class="number wide">
                <Bar part={child.value / of.value}>{format(child.value)}</Bar>
              </td>
              <td>
                <a {...linkWith({ at: child.at, y: '' })}>
                  <Label branch={child} />
                </a>
              </td>
              <td class="faint whole">{child.detail}</td>
              <td class="id">
                <ObjectLink id={child.id}>{child.id}</ObjectLink>
              </td>
            </tr>
          ))}
        </table>
      )}
    </Listed>
  );
}

export function Chart({ root, layOut, format, listsChildren }: ChartProps): JSX.Element {
  const { parameters, visit } = useContext(RouteContext);
  const [pointed, point] = useState<Branch | undefined>(undefined);
  useLayoutEffect(() => point(undefined), [visit, root]);
  const trail = trailTo(root, parameters.at ?? '');
  const zoomed = trail.at(-1) ?? root;
  const told = pointed ?? zoomed;
  return (
    <>
      <ol class="trail" aria-label="Zoom">
        {trail.map((branch) => (
          <li>
            <a {...linkWith({ at: branch.at })} aria-current={branch === zoomed}>
              <Label branch={branch} isShort />
            </a>
          </li>
        ))}
      </ol>
      <Tiles
        top={zoomed}
        linkTo={(branch) => linkWith({ at: branch === zoomed ? trail.at(-2)?.at : branch.at })}
        onPoint={point}
        {...{ layOut, format }}
      />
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
