// The trees that the treemap and the icicle chart draw.

export interface Branch {
  /** Its indexes from the root, such as `0.2`, for the address. */
  at: string;
  lead?: string;
  name: string;
  /** Its children's included. */
  value: number;
  detail?: string;
  id?: string;
  isRest?: boolean;
  children: Branch[];
}

export type Described = Omit<Branch, 'at' | 'children'>;

export function branchesOf<Node extends { children?: Node[] }>(
  nodes: Node[],
  describe: (node: Node) => Described,
  above = '',
): Branch[] {
  return nodes
    .map((node, i) => ({
      ...describe(node),
      at: above + i,
      children: branchesOf(node.children ?? [], describe, `${above}${i}.`),
    }))
    .filter((branch) => branch.value > 0)
    .sort((a, b) => Number(!!a.isRest) - Number(!!b.isRest) || b.value - a.value);
}

export function rootOf(name: string, children: Branch[], value?: number): Branch {
  return {
    at: '',
    name,
    children,
    value: value ?? children.reduce((sum, child) => sum + child.value, 0),
  };
}

/** From the root to the branch, or as near as there is one. */
export function trailTo(branch: Branch, at: string): Branch[] {
  const next = branch.children.find((child) => `${at}.`.startsWith(`${child.at}.`));
  return [branch, ...(next ? trailTo(next, at) : [])];
}

const HUES = [245, 175, 80, 305, 135, 35, 210, 350];
const SHADES = 4;

type Colour = Record<'--hue' | '--vivid' | '--shade', string>;

/** The trunk is grey. Each limb that leaves it has a hue, which deepens toward its tips. */
export function coloursFrom(trunk: Branch): Map<Branch, Colour> {
  const colours = new Map<Branch, Colour>();
  let limbs = 0;
  function paint(branch: Branch, hue: number | undefined, depth: number): void {
    const isTrunk = branch.value > trunk.value / 2 && branch.children.length > 0;
    const own = hue ?? (isTrunk || branch.isRest ? undefined : HUES[limbs++ % HUES.length]);
    const shade = own === undefined ? depth % 2 : hue === undefined ? 0 : Math.min(depth, SHADES);
    colours.set(branch, {
      '--hue': `${own ?? 245}`,
      '--vivid': own ? '1' : '0.15',
      '--shade': `${shade}`,
    });
    for (const child of branch.children) paint(child, own, shade + 1);
  }
  paint(trunk, undefined, 0);
  return colours;
}
