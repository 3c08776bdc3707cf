// Where answers come from: the page itself in a report, and the server in the explorer.
import { useEffect, useReducer } from 'preact/hooks';
import type { Sections } from './answers';
import { type Parameters, query } from './route';

interface Embedded {
  version: string;
  file: string;
  explorer: boolean;
  strings: boolean;
  sections: { [Name in keyof Sections]?: Sections[Name] | { error: string } | null };
}

export const embedded: Embedded = JSON.parse(document.getElementById('data')?.textContent ?? '');

export const hasSection = (name: keyof Sections): boolean => name in embedded.sections;

/** Neither is there while it is on its way. */
export interface Outcome<Result> {
  result?: Result;
  error?: string;
}

const MOST_KEPT = 400;

/** So that a list which is flung past a thousand pages asks for none of them. */
const SETTLING_MILLISECONDS = 30;

const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?/gi;

/** A `long` may have more digits than a number keeps. */
const quoteLongIntegers = (json: string): string =>
  json.replace(TOKENS, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
  );

const outcomeOf = <Result>(json: object): Outcome<Result> =>
  'error' in json ? { error: String(json.error) } : { result: json as Result };

export async function request<Result>(
  path: string,
  signal?: AbortSignal,
): Promise<Outcome<Result>> {
  try {
    const response = await fetch(path, { signal });
    if (response.headers.get('Content-Type') !== 'application/json')
      return {
        error: `the server refused the request (${response.status} ${response.statusText})`,
      };
    const text = await response.text();
    return outcomeOf(JSON.parse(/\d{16}/.test(text) ? quoteLongIntegers(text) : text));
  } catch {
    return { error: 'the server does not answer; is holdfast serve still running?' };
  }
}

export const viewPath = (view: string, parameters: Parameters): string =>
  `api/${view}${query(parameters)}`;

const kept = new Map<string, Outcome<unknown>>();
const pending = new Map<string, Promise<void>>();

function load(path: string): Promise<void> {
  const loading =
    pending.get(path) ??
    request(path).then((outcome) => {
      pending.delete(path);
      kept.set(path, outcome);
      for (const oldest of kept.keys()) if (kept.size > MOST_KEPT) kept.delete(oldest);
    });
  pending.set(path, loading);
  return loading;
}

/** A failure is not kept past the page that met it, so coming back tries again. */
addEventListener('hashchange', () => kept.forEach(({ error }, path) => error && kept.delete(path)));

export type Peek = <Result>(path: string) => Outcome<Result>;

/** Gives what is known now. What is not is asked for, and the component is then drawn again. */
export function usePeek(settles = false): Peek {
  const [, redraw] = useReducer<number, void>((turn) => turn + 1, 0);
  const wanted = new Set<string>();
  useEffect(() => {
    const ask = (): void => wanted.forEach((path) => void load(path).then(() => redraw()));
    const timer = setTimeout(ask, settles ? SETTLING_MILLISECONDS : 0);
    return () => clearTimeout(timer);
  });
  return <Result>(path: string) => {
    const outcome = kept.get(path);
    if (!outcome) wanted.add(path);
    else if (kept.delete(path)) kept.set(path, outcome);
    return (outcome ?? {}) as Outcome<Result>;
  };
}

export function useSection<Name extends keyof Sections>(name: Name): Outcome<Sections[Name]> {
  const peek = usePeek();
  const given = embedded.sections[name];
  if (given === undefined) return { error: 'this file has nothing of that kind' };
  return given ? outcomeOf(given) : peek(`section/${name}`);
}

export const useView = <Result>(view: string, parameters: Parameters): Outcome<Result> =>
  usePeek()(viewPath(view, parameters));
