// Quantities and places, worded as the command line words them.
import type { Place } from './answers';

export const count = (number: number): string => number.toLocaleString('en-US');

export const counted = (number: number, noun: string, nouns = `${noun}s`): string =>
  `${count(number)} ${number === 1 ? noun : nouns}`;

export function size(bytes: number): string {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  let amount = bytes / 1024;
  let unit = 0;
  for (; amount >= 1023.5; unit++) amount /= 1024;
  return `${amount.toFixed(amount < 99.95 ? 1 : 0)} ${'KMGTPE'[unit]}iB`;
}

export function share(fraction: number): string {
  const percent = (fraction || 0) * 100;
  if (percent > 0 && percent < 0.05) return '<0.1%';
  return `${percent.toFixed(percent > 0 && percent < 9.95 ? 1 : 0)}%`;
}

export const change = (amount: number, magnitude: (number: number) => string): string =>
  amount ? `${amount < 0 ? '−' : '+'}${magnitude(Math.abs(amount))}` : '0';

const TIME_UNITS = [
  ['h', 3600e9],
  ['min', 60e9],
  ['s', 1e9],
  ['ms', 1e6],
  ['µs', 1e3],
] as const;

export function duration(nanoseconds: number): string {
  const [name, unit] = TIME_UNITS.find(([, unit]) => nanoseconds >= unit) ?? ['ns', 1];
  const amount = nanoseconds / unit;
  return `${amount.toFixed(amount < 9.95 && unit > 1 ? 1 : 0)} ${name}`;
}

export const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export function place(frame: Place): string {
  const line = frame.line && frame.line > 0 ? `:${frame.line}` : '';
  return (frame.function || '?') + (frame.file ? ` (${baseName(frame.file)}${line})` : '');
}

/** Without packages: `java.util.Map$Entry` is `Map$Entry`. */
export const shortName = (name: string): string =>
  name.replace(/(^|\s)(?:[a-z_][\w]*\.)+(?=[A-Z])/g, '$1');
