// All that a page remembers is in its address, so Back, a reload and a copied link give the same
// view. The address is after the `#`, so that it works in a file too: #/PAGE?NAME=VALUE
import { createContext } from 'preact';
import { useContext, useLayoutEffect, useState } from 'preact/hooks';

export type Parameters = Record<string, string | number | string[] | undefined>;

export interface Route {
  page: string;
  parameters: Record<string, string | undefined>;
  /** Changes at each link, Back or Forward, but not when a parameter is adjusted. */
  visit: number;
}

/** Browsers refuse to change the address much more often than this. */
const SAVING_MILLISECONDS = 120;

/** These follow the reader from page to page. */
const CARRIED = ['ticked'];

export function query(parameters: Parameters): string {
  const given = Object.entries(parameters).filter(
    ([, value]) => value !== undefined && value !== '',
  );
  const text = new URLSearchParams(
    given.flatMap(([name, value]) => [value].flat().map((each) => [name, `${each}`])),
  ).toString();
  return text && `?${text.replaceAll('+', '%20')}`;
}

export const href = (page: string, parameters: Parameters = {}): string =>
  `#/${page}${query(parameters)}`;

function parse(address: string, visit: number): Route {
  const [, page = '', parameters] = /^#\/([^?]*)\??(.*)/s.exec(address) ?? [];
  return { page, parameters: Object.fromEntries(new URLSearchParams(parameters)), visit };
}

let route = parse(location.hash, 0);
let saved = location.hash;
let isUnsaved = false;
let pause: number | undefined;
const listeners = new Set<(route: Route) => void>();

export const currentRoute = (): Route => route;

/** The address of this page with some parameters changed. */
export const hrefWith = (changes: Parameters): string =>
  href(route.page, { ...route.parameters, ...changes });

function save(): void {
  if (isUnsaved && location.hash === saved) {
    history.replaceState('seen', '', hrefWith({}));
    saved = location.hash;
  }
  isUnsaved = false;
}

function saveSoon(): void {
  if (pause !== undefined || !isUnsaved) return;
  save();
  pause = setTimeout(() => {
    pause = undefined;
    saveSoon();
  }, SAVING_MILLISECONDS);
}

/** For what is already on the screen, such as a scroll position. */
export function remember(changes: Parameters): void {
  route = parse(hrefWith(changes), route.visit);
  isUnsaved = true;
  saveSoon();
}

/** For a change too small for Back to stop at. */
export function adjust(changes: Parameters): void {
  remember(changes);
  listeners.forEach((listener) => listener(route));
}

function arrive(): void {
  if (location.hash === saved) return;
  const before = route.parameters;
  route = parse((saved = location.hash), route.visit + 1);
  const carried = history.state ? [] : CARRIED.filter((name) => !route.parameters[name]);
  adjust(Object.fromEntries(carried.map((name) => [name, before[name]])));
  save();
}

export function go(address: string): void {
  save();
  location.hash = address;
  arrive();
}

/** A link that changes some parameters, and keeps the others as they are when it is followed. */
export const linkWith = (
  changes: Parameters,
): { href: string; onClick: (event: MouseEvent) => void } => ({
  href: hrefWith(changes),
  onClick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(hrefWith(changes));
  },
});

addEventListener('popstate', arrive);
addEventListener('hashchange', arrive);
addEventListener('click', save, true);

export function useCurrentRoute(): Route {
  const [, setRoute] = useState(route);
  useLayoutEffect(() => {
    listeners.add(setRoute);
    return () => void listeners.delete(setRoute);
  }, []);
  return route;
}

/** On paper, the pages that the reader is not on have no parameters. */
export const RouteContext = createContext<Route>(route);

export const useParameters = (): Route['parameters'] => useContext(RouteContext).parameters;

/** Whether something is open. The address lists those that are not as they began. */
export function useToggle(name: string, atFirst = false): [boolean, (isOn: boolean) => void] {
  const namesIn = ({ toggled }: Route['parameters']): string[] => toggled?.split('_') ?? [];
  function set(isOn: boolean): void {
    const others = namesIn(route.parameters).filter((other) => other !== name);
    adjust({ toggled: (isOn === atFirst ? others : [...others, name]).join('_') });
  }
  return [namesIn(useParameters()).includes(name) !== atFirst, set];
}
