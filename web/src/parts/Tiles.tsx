// A tree's tiles, each of which is a link.
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { shortName } from '../format';
import { useIsOnPaper } from '../paper';
import { type Branch, coloursFrom } from './branches';
import { LABEL_HEIGHT, type Layout } from './layouts';
import { Breakable, Qualified } from './Names';

/** Tiles are placed in percent, so they fit paper of any width; this only shapes them. */
const PAPER = { width: 700, height: 560 };

/** A number is drawn whole or not at all, beside at least this much of the name. */
const SHORTEST_NAME = 56;
const DIGIT_WIDTH = 8;

export function Label({ branch, isShort }: { branch: Branch; isShort?: boolean }): JSX.Element {
  return (
    <>
      {branch.lead && (
        <code class="via">
          <Breakable text={branch.lead} />{' '}
        </code>
      )}
      {isShort ? shortName(branch.name) : <Qualified name={branch.name} />}
    </>
  );
}

interface TilesProps {
  top: Branch;
  layOut: Layout;
  /** For a layout that fills its box; by default, most of the window's. */
  height?: number;
  format: (value: number) => string;
  linkTo: (branch: Branch) => { href: string };
  onPoint?: (branch: Branch | undefined) => void;
}

export function Tiles(props: TilesProps): JSX.Element {
  const { top, layOut, format, linkTo, onPoint } = props;
  const element = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const measure = (): void =>
      setScreen({
        width: element.current?.clientWidth ?? 0,
        height: Math.max(360, innerHeight - 300),
      });
    measure();
    addEventListener('resize', measure);
    return () => removeEventListener('resize', measure);
  }, []);
  const box = useIsOnPaper() ? PAPER : screen;
  return useMemo(() => {
    const tiles = layOut(top, box.width, props.height ?? box.height);
    const colours = coloursFrom(top);
    const bottom = tiles.reduce((most, tile) => Math.max(most, tile.y + tile.height), 0);
    return (
      <div
        ref={element}
        class="chart"
        style={{ height: `${bottom}px` }}
        onMouseLeave={() => onPoint?.(undefined)}
      >
        {tiles.map(({ branch, x, y, width, height }) => {
          const amount = format(branch.value);
          const title = `${branch.lead ?? ''} ${branch.name}, ${amount}`.trim();
          return (
            <a
              key={branch.at}
              {...linkTo(branch)}
              class={branch.isRest ? 'remainder' : undefined}
              tabIndex={top.children.includes(branch) && width > 40 ? 0 : -1}
              aria-label={title}
              title={onPoint ? undefined : title}
              style={{
                ...colours.get(branch),
                left: `${(x / box.width) * 100}%`,
                width: `${(width / box.width) * 100}%`,
                top: `${y}px`,
                height: `${height}px`,
              }}
              onMouseMove={() => onPoint?.(branch)}
              onFocus={() => onPoint?.(branch)}
              onBlur={() => onPoint?.(undefined)}
            >
              {width > 30 && height >= LABEL_HEIGHT - 4 && (
                <>
                  <span>
                    <Label branch={branch} isShort />
                  </span>{' '}
                  {width > SHORTEST_NAME + amount.length * DIGIT_WIDTH && (
                    <span class="amount">{amount}</span>
                  )}
                </>
              )}
            </a>
          );
        })}
      </div>
    );
  }, [top, box, layOut]);
}
