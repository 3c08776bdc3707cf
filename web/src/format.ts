// Quantities and places, worded as the command line words them.
import type { Place } from './answers';

export const count = (number: number): string => number.toLocaleString('en-US');

export const plural = (noun: string): string => (/(s|ch)$/.test(noun) ? `${noun}es` : `${noun}s`);

export const counted = (number: number, noun: string): string =>
  `${count(number)} ${number === 1 ? noun : plural(noun)}`;

/** As C's printf, which rounds an exact tie to the even digit, where `toFixed` rounds it up. */
function fixed(number: number, hasTenths: boolean): string {
  const isTieBelowOdd = hasTenths ? number % 1 === 0.25 : number % 2 === 0.5;
  return (isTieBelowOdd ? number - 0.01 : number).toFixed(Number(hasTenths));
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  let amount = bytes / 1024;
  let unit = 0;
  for (; amount >= 1023.5; unit++) amount /= 1024;
  return `${fixed(amount, amount < 99.95)} ${'KMGTPE'[unit]}iB`;
}

export function share(fraction: number): string {
  const percent = (fraction || 0) * 100;
  if (percent > 0 && percent < 0.05) return '<0.1%';
  return `${fixed(percent, percent > 0 && percent < 9.95)}%`;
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
  return `${fixed(amount, amount < 9.95 && unit > 1)} ${name}`;
}

export const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

export function place(frame: Place): string {
  const line = frame.line && frame.line > 0 ? `:${frame.line}` : '';
  return (frame.function || '?') + (frame.file ? ` (${baseName(frame.file)}${line})` : '');
}

/** Without packages: `java.util.Map$Entry` is `Map$Entry`. */
export const shortName = (name: string): string =>
  name.replace(/(^|\s)(?:[a-z_][\w]*\.)+(?=[A-Z])/g, '$1');
