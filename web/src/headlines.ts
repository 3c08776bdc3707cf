// Each section in one line, for its own page and for the first.
import type { Allocs, Diff, Leaks, Refs, Roots, Trace } from './answers';
import { count, counted, size } from './format';
import { lengthOf, listOf } from './parts/Listed';

const some = (number: number, noun: string): string =>
  number ? counted(number, noun) : `No ${noun}s`;

export function verdict(leaks: Leaks): string {
  const { bytes, off_heap: offHeap = 0 } = leaks;
  const isNotable = offHeap > Math.max(4 << 20, bytes / 10);
  const suspects = some(lengthOf(listOf(leaks, 'suspects', 'main')), 'suspect');
  return `${suspects} in ${size(bytes)} of reachable memory${isNotable ? ` and ${size(offHeap)} off the heap` : ''}`;
}

export const lastDump = (leaks: Leaks): string => `The last dump alone: ${verdict(leaks)}`;

export function growth(diff: Diff): string {
  const [first, last] = [diff.dumps[0], diff.dumps.at(-1)].map((dump) => size(dump?.bytes ?? 0));
  return `${some(lengthOf(listOf(diff, 'suspects')), 'holder')} grew as memory went from ${first} to ${last}`;
}

export function references(refs: Refs): string {
  const errors = some(lengthOf(listOf(refs, 'errors')), 'error').toLowerCase();
  return `${some(refs.outstanding, 'outstanding reference')} and ${errors} in ${counted(refs.events, 'event')}`;
}

export const allocations = (allocs: Allocs): string =>
  `About ${size(allocs.live_bytes)} survives of ${size(allocs.allocated_bytes)} allocated`;

export function collections(roots: Roots): string {
  const unfixed = lengthOf(listOf(roots, 'unfixed'));
  const left = unfixed ? `, and ${count(unfixed)} never fixed` : '';
  const held = counted(lengthOf(listOf(roots, 'collections', 'main')), 'collection');
  return `${some(lengthOf(listOf(roots, 'invalid')), 'invalid root')}${left}; the recorder has ${held}`;
}

export function calls(trace: Trace): string {
  if (!trace.threads) return 'Nothing that was traced or watched ran';
  const fields = new Set(trace.watched.map((row) => row.field)).size;
  const thrown = listOf(trace, 'exceptions');
  const exceptions = thrown.rows.reduce((sum, row) => sum + row.count, 0);
  const parts = [
    trace.calls
      ? `${counted(trace.calls, 'call')} traced`
      : `${counted(trace.events, 'event')} recorded`,
    fields && `${counted(fields, 'field')} watched`,
    exceptions && `${thrown.omitted ? 'over ' : ''}${counted(exceptions, 'exception')}`,
  ];
  return parts.filter(Boolean).join(', ');
}
