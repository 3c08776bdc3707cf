// A quantity over time, from zero.
import type { JSX } from 'preact';

type Point = [number, number];

interface PlotProps {
  label: string;
  points: Point[];
  format: (value: number) => string;
  /** What to say at each end of the time axis. */
  ends: [string, string];
  /** It keeps its value until the next point. */
  isStepped?: boolean;
}

const highest = (points: Point[]): number => Math.max(1, ...points.map(([, value]) => value));

/** In percent, so that the drawing can be stretched. */
function scaled(points: Point[]): Point[] {
  const [start = 0] = points[0] ?? [];
  const [end = 0] = points.at(-1) ?? [];
  const top = highest(points);
  return points.map(([time, value]) => [
    ((time - start) / (end - start || 1)) * 100,
    100 - (value / top) * 100,
  ]);
}

function Line({ points, isStepped }: { points: Point[]; isStepped?: boolean }): JSX.Element {
  const line = `M${scaled(points)
    .map(([x, y], i) => (!i ? `${x} ${y}` : isStepped ? `H${x}V${y}` : `L${x} ${y}`))
    .join('')}H100`;
  return (
    <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      <path class="area" d={`${line}V100H0Z`} />
      <path class="line" d={line} />
    </svg>
  );
}

export const inTurn = (values: number[]): Point[] => values.map((value, i) => [i, value]);

export function Sparkline({ values }: { values: number[] }): JSX.Element {
  return (
    <span class="sparkline">
      <Line points={inTurn(values)} />
    </span>
  );
}

export function Plot({ label, points, format, ends, isStepped }: PlotProps): JSX.Element {
  return (
    <figure class="plot" aria-label={label}>
      <div class="scale">
        <span>{format(highest(points))}</span>
        <span>0</span>
      </div>
      <div class="field">
        <Line points={points} isStepped={isStepped} />
        {!isStepped &&
          scaled(points).map(([x, y], i) => (
            <i style={{ left: `${x}%`, top: `${y}%` }} title={format(points[i]?.[1] ?? 0)} />
          ))}
      </div>
      <figcaption>
        <span>{ends[0]}</span>
        <span>{ends[1]}</span>
      </figcaption>
    </figure>
  );
}
