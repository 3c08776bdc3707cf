// Where answers come from: the page itself in a report, and the server in the explorer.
import { useEffect, useLayoutEffect, useReducer, useRef } from 'preact/hooks';
import type { Sections } from './answers';
import { adjust, type Parameters, query, useParameters } from './route';

/** Several recordings may each have a section. The key of the last one's is the section's name. */
export interface Source {
  key: string;
  name: keyof Sections;
  file: string;
}

interface Embedded {
  version: string;
  file: string;
  explorer: boolean;
  strings: boolean;
  sources: Source[];
  sections?: Record<string, object>;
}

export const embedded: Embedded = JSON.parse(document.getElementById('data')?.textContent ?? '');

export const sourcesOf = (name: keyof Sections): Source[] =>
  embedded.sources.filter((source) => source.name === name);

export const hasSection = (name: keyof Sections): boolean => sourcesOf(name).length > 0;

/** Neither a result nor an error is there while it is on its way. */
export interface Outcome<Result> {
  result?: Result;
  error?: string;
  /** The server or the file failed, not the question. */
  isOutage?: boolean;
  /** Asks again for more rows than so many, if that can be done. */
  extend?: (rows: number) => void;
  isExtending?: boolean;
}

const MOST_KEPT = 400;
export const MOST_ROWS = 10_000;
const MOST_SECTION_ROWS = 100_000;
export const GROWTH_FACTOR = 4;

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
    const json = JSON.parse(/\d{16}/.test(text) ? quoteLongIntegers(text) : text);
    return { ...outcomeOf(json), isOutage: response.status === 403 || response.status >= 500 };
  } catch {
    return {
      error: 'the server does not answer; is holdfast serve still running?',
      isOutage: true,
    };
  }
}

export const viewPath = (view: string, parameters: Parameters): string =>
  `api/${view}${query(parameters)}`;

const kept = new Map<string, Outcome<unknown>>();
const pending = new Map<string, Promise<void>>();

/** Each component that has asked for something, to draw again when an outage begins or ends. */
const askers = new Set<() => void>();

function load(path: string): Promise<void> {
  const loading =
    pending.get(path) ??
    request(path).then((outcome) => {
      pending.delete(path);
      kept.set(path, outcome);
      for (const oldest of kept.keys()) if (kept.size > MOST_KEPT) kept.delete(oldest);
      if (outcome.isOutage) askers.forEach((redraw) => redraw());
    });
  pending.set(path, loading);
  return loading;
}

export function retry(): void {
  kept.forEach(({ isOutage }, path) => isOutage && kept.delete(path));
  askers.forEach((redraw) => redraw());
}

addEventListener('hashchange', retry);

function useRedraw(): () => void {
  const [, redraw] = useReducer<number, void>((turn) => turn + 1, 0);
  useLayoutEffect(() => {
    askers.add(redraw);
    return () => void askers.delete(redraw);
  }, []);
  return redraw;
}

/** The frame of the page tells of this, so it is seen whatever the component that met it does. */
export function useOutage(): string | undefined {
  useRedraw();
  return [...kept.values()].find((outcome) => outcome.isOutage)?.error;
}

export type Peek = <Result>(path: string) => Outcome<Result>;

/** Gives what is known now. What is not is asked for, and the component is then drawn again. */
export function usePeek(settles = false): Peek {
  const redraw = useRedraw();
  const wanted = new Set<string>();
  useEffect(() => {
    const ask = (): void =>
      wanted.forEach((path) => (kept.has(path) ? redraw() : void load(path).then(redraw)));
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

/** An answer whose limit the reader can raise. The shorter one stays until the longer has come. */
function useExtensible<Result>(
  name: string,
  pathFor: (limit: number | undefined) => string | undefined,
  first: number | undefined,
  most: number,
): Outcome<Result> {
  const peek = usePeek();
  const parameter = `limit.${name}`;
  const limit = Math.min(Number(useParameters()[parameter]), most) || first;
  const [path, subject] = [pathFor(limit), pathFor(first)];
  const outcome = path ? peek<Result>(path) : {};
  const last = useRef<{ subject?: string; result?: Result }>({});
  if (outcome.result || outcome.error || last.current.subject !== subject)
    last.current = { subject, result: outcome.result };
  const extend = (rows: number): void =>
    adjust({ [parameter]: Math.min(Math.max(rows, limit ?? 1) * GROWTH_FACTOR, most) });
  return {
    ...outcome,
    result: last.current.result,
    extend: limit === most ? undefined : extend,
    isExtending: !outcome.result,
  };
}

/** Of that file, if it has the section; or else of the last that has. */
export function useSection<Name extends keyof Sections>(
  name: Name,
  file?: string,
): Outcome<Sections[Name]> {
  const sources = sourcesOf(name);
  const key = (sources.find((source) => source.file === file) ?? sources.at(-1))?.key;
  const asked = useExtensible<Sections[Name]>(
    key ?? name,
    (limit) => (key && embedded.explorer ? `section/${key}${query({ limit })}` : undefined),
    undefined,
    MOST_SECTION_ROWS,
  );
  if (!key) return { error: 'this file has nothing of that kind' };
  const given = embedded.sections?.[key];
  return given ? outcomeOf(given) : asked;
}

/** `name` is what the address calls its limit. */
export const useView = <Result>(
  view: string,
  parameters: Parameters,
  name = view,
): Outcome<Result> =>
  useExtensible(
    name,
    (limit) => viewPath(view, { ...parameters, limit }),
    Number(parameters.limit) || undefined,
    MOST_ROWS,
  );
