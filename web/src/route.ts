// Each view's address, which is after the `#` so that it works in a file too: #/PAGE?NAME=VALUE
import { useEffect, useState } from 'preact/hooks';

export type Parameters = Record<string, string | number | undefined>;

export interface Route {
  page: string;
  parameters: Record<string, string | undefined>;
}

export function query(parameters: Parameters): string {
  const given = Object.entries(parameters).filter(
    ([, value]) => value !== undefined && value !== '',
  );
  const text = given.map(([name, value]) => `${name}=${encodeURIComponent(value ?? '')}`).join('&');
  return text && `?${text}`;
}

export const href = (page: string, parameters: Parameters = {}): string =>
  `#/${page}${query(parameters)}`;

function current(): Route {
  const [, page = '', parameters] = /^#\/([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  return { page, parameters: Object.fromEntries(new URLSearchParams(parameters)) };
}

/** The address of this page with some parameters changed. */
export function hrefWith(changes: Parameters): string {
  const { page, parameters } = current();
  return href(page, { ...parameters, ...changes });
}

export function go(address: string): void {
  location.hash = address;
}

/** For a change too small for Back to stop at. */
export function adjust(changes: Parameters): void {
  history.replaceState(null, '', hrefWith(changes));
  dispatchEvent(new Event('hashchange'));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = (): void => setRoute(current());
    update();
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  return route;
}
