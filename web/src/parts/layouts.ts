// Where each branch goes in a treemap and in an icicle chart.
import { hierarchy, treemap } from 'd3-hierarchy';
import { count } from '../format';
import type { Branch } from './branches';

export interface Tile {
  branch: Branch;
  x: number;
  y: number;
  width: number;
  height: number;
}

export type Layout = (branch: Branch, width: number, height: number) => Tile[];

export const LABEL_HEIGHT = 20;
const GAP = 2;
const SMALLEST = 3;
const SMALLEST_AREA = 150;

/** Children that would be specks are one tile, which leads to their parent. */
function pooled(branch: Branch, area: number): Branch[] {
  const least = (branch.value * SMALLEST_AREA) / area;
  const specks = branch.children.filter((child) => child.value < least);
  if (specks.length < 2) return branch.children;
  const value = specks.reduce((sum, child) => sum + child.value, 0);
  const name = `(${count(specks.length)} smaller)`;
  const pool = { at: `${branch.at}.rest`, name, value, isRest: true, children: [] };
  return [...branch.children.filter((child) => child.value >= least), pool];
}

/** A level at a time, so that a tile too small for its label has no children. */
function tileChildren(parent: Tile, tiles: Tile[]): void {
  const { branch } = parent;
  const [width, height] = [parent.width - 2 * GAP, parent.height - LABEL_HEIGHT - GAP];
  if (width < 36 || height < 14 || !branch.children.length) return;
  const level = hierarchy(branch, (node) =>
    node === branch ? pooled(branch, width * height) : null,
  ).sum((node) => (node === branch ? 0 : node.value));
  for (const node of treemap<Branch>().size([width, height]).paddingInner(GAP).round(true)(level)
    .children ?? []) {
    const tile = {
      branch: node.data,
      x: parent.x + GAP + node.x0,
      y: parent.y + LABEL_HEIGHT + node.y0,
      width: node.x1 - node.x0,
      height: node.y1 - node.y0,
    };
    if (Math.min(tile.width, tile.height) < SMALLEST) continue;
    tiles.push(tile);
    tileChildren(tile, tiles);
  }
}

export function layOutTreemap(branch: Branch, width: number, height: number): Tile[] {
  const whole = { branch, x: 0, y: 0, width, height };
  const tiles = [whole];
  tileChildren(whole, tiles);
  return tiles;
}

function stack(branch: Branch, width: number, x = 0, y = 0, tiles: Tile[] = []): Tile[] {
  if (width < SMALLEST) return tiles;
  tiles.push({ branch, x, y, width: width - 1, height: LABEL_HEIGHT + 1 });
  for (const child of branch.children) {
    const part = (width * child.value) / branch.value;
    stack(child, part, x, y + LABEL_HEIGHT + GAP, tiles);
    x += part;
  }
  return tiles;
}

export const layOutIcicle: Layout = (branch, width) => stack(branch, width);
