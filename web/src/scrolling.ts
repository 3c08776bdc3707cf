// The window's scroll position, which the address has as `y`. A page grows as its answers come, so
// the position is sought again at each change of size, until the reader does something.
import { currentRoute, remember } from './route';

let wanted = 0;
let visit: number | undefined;
let height = 0;

const isResized = (): boolean => document.body.offsetHeight !== height;

const seek = (): void => scrollTo(scrollX, wanted);

function settle(): void {
  if (visit !== currentRoute().visit || wanted === Math.round(scrollY)) return;
  remember({ y: (wanted = Math.round(scrollY)) || '' });
}

function onScroll(): void {
  const furthest = document.documentElement.scrollHeight - document.documentElement.clientHeight;
  if (Math.abs(scrollY - Math.min(wanted, furthest)) > 1 && !isResized()) settle();
}

export function restoreScroll(): void {
  ({ visit } = currentRoute());
  wanted = Number(currentRoute().parameters.y) || 0;
  seek();
}

history.scrollRestoration = 'manual';
addEventListener('scroll', onScroll);
for (const type of ['pointerdown', 'keydown', 'click']) addEventListener(type, settle, true);
new ResizeObserver(() => {
  height = document.body.offsetHeight;
  seek();
}).observe(document.body);
