// The rows of `holdfast top`, a page at a time.
import type { ComponentChildren, JSX } from 'preact';
import type { Ranked, Top } from '../answers';
import { type Outcome, type Peek, viewPath } from '../data';
import { share, size } from '../format';
import type { Parameters } from '../route';
import { Bar } from './Bars';
import { Cell, PAGE_ROWS, pageOf } from './LongList';
import { ObjectName } from './Names';
import { Via } from './Path';
import { objectLabel, Tick } from './Tick';

export const peekRanking = (peek: Peek, of: Parameters, index = 0): Outcome<Top> =>
  peek(viewPath('top', { ...of, depth: 1, ...pageOf(index) }));

export function peekRanked(peek: Peek, of: Parameters, index: number): Outcome<Ranked> {
  const { result, error } = peekRanking(peek, of, index);
  return { result: result?.objects[index % PAGE_ROWS], error };
}

export const rankedLength = (page: Top | undefined): number =>
  page ? page.objects.length + (page.omitted?.rows ?? 0) : 0;

export const rowsThatFit = (reserved: number): number =>
  Math.max(10, Math.floor((innerHeight - reserved) / 24));

export function RankedHeading(): JSX.Element {
  return (
    <>
      <span class="ticking" />
      <span class="number wide">Retained</span>
      <span class="number narrow minor">Share</span>
      <span class="number minor">Shallow</span>
      <span class="rest">Object</span>
    </>
  );
}

export function RankedCells(props: { row: Ranked; lead?: ComponentChildren }): JSX.Element {
  const { row } = props;
  return (
    <>
      <Cell kind="ticking">
        <Tick what={row.id} label={objectLabel(row)} />
      </Cell>
      <Cell kind="number wide">
        <Bar part={row.share}>{size(row.retained)}</Bar>
      </Cell>
      <Cell kind="number narrow faint minor">{share(row.share)}</Cell>
      <Cell kind="number faint minor">{size(row.shallow)}</Cell>
      <Cell>
        {props.lead}
        {row.via && <Via step={row} />} <ObjectName object={row} />
      </Cell>
    </>
  );
}
