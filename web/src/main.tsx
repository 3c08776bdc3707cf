import { type JSX, render } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Sections } from './answers';
import { embedded, hasSection, useSection } from './data';
import { baseName } from './format';
import { Allocations } from './pages/Allocations';
import { Calls } from './pages/Calls';
import { Classes } from './pages/Classes';
import { Collections } from './pages/Collections';
import { Dominators } from './pages/Dominators';
import { Frees, Tray } from './pages/Frees';
import { Growth } from './pages/Growth';
import { Instances } from './pages/Instances';
import { Loaders } from './pages/Loaders';
import { Memory } from './pages/Memory';
import { OneObject } from './pages/OneObject';
import { References } from './pages/References';
import { Search } from './pages/Search';
import { Sql } from './pages/Sql';
import { Threads } from './pages/Threads';
import { Verdict } from './pages/Verdict';
import { Waste } from './pages/Waste';
import { PaperContext } from './paper';
import { Empty, Outage } from './parts/Status';
import { go, href, type Route, RouteContext, useCurrentRoute } from './route';
import { restoreScroll } from './scrolling';

interface Page {
  name: string;
  title: string;
  Body: (parameters: Route['parameters']) => JSX.Element;
  section?: keyof Sections;
  needsServer?: boolean;
  unlisted?: boolean;
  /** It is listed only for a heap of this language. */
  language?: string;
}

const EXPLORING = { section: 'leaks', needsServer: true } as const;

/** The first that the files have is where the page opens. */
const ALL_PAGES: Page[] = [
  { name: 'growth', title: 'Growth', Body: Growth, section: 'diff' },
  { name: 'verdict', title: 'Verdict', Body: Verdict },
  { name: 'memory', title: 'Memory map', Body: Memory, section: 'holders' },
  { name: 'dominators', title: 'Dominators', Body: Dominators, ...EXPLORING },
  { name: 'classes', title: 'Classes', Body: Classes, section: 'classes' },
  { name: 'threads', title: 'Threads', Body: Threads, section: 'threads' },
  { name: 'waste', title: 'Waste', Body: Waste, section: 'waste' },
  { name: 'references', title: 'References', Body: References, section: 'refs' },
  { name: 'allocations', title: 'Allocations', Body: Allocations, section: 'allocs' },
  { name: 'calls', title: 'Calls', Body: Calls, section: 'trace' },
  { name: 'collections', title: 'Collections', Body: Collections, section: 'roots' },
  { name: 'frees', title: 'What if', Body: Frees, ...EXPLORING },
  { name: 'sql', title: 'SQL', Body: Sql, ...EXPLORING },
  { name: 'loaders', title: 'Loaders', Body: Loaders, ...EXPLORING, language: 'java' },
  { name: 'object', title: 'Object', Body: OneObject, ...EXPLORING, unlisted: true },
  { name: 'class', title: 'Class', Body: Instances, ...EXPLORING, unlisted: true },
  { name: 'search', title: 'Search', Body: Search, ...EXPLORING, unlisted: true },
];

const PAGES = ALL_PAGES.filter(
  ({ section, needsServer }) =>
    (!section || hasSection(section)) && (embedded.explorer || !needsServer),
);

function SearchBox(): JSX.Element {
  function search(event: Event): void {
    event.preventDefault();
    const text = String(new FormData(event.target as HTMLFormElement).get('for')).trim();
    if (text) go(href('search', { for: text }));
  }
  return (
    <form role="search" onSubmit={search}>
      <input
        type="search"
        name="for"
        aria-label="Search the heap"
        placeholder="Class, id or text  /"
      />
    </form>
  );
}

/** `/` goes to the page's own filter, or else to the search box. */
function focusSearch(event: KeyboardEvent): void {
  if (event.key !== '/' || (event.target as Element).matches('input, textarea')) return;
  const boxes = document.querySelectorAll<HTMLElement>('input[type=search]');
  boxes[boxes.length - 1]?.focus();
  event.preventDefault();
}

function Links({ current }: { current?: Page }): JSX.Element {
  const own = useSection('summary').result?.language;
  return (
    <>
      {PAGES.filter(({ unlisted, language = own }) => !unlisted && language === own).map((page) => (
        <a
          key={page.name}
          href={href(page.name)}
          aria-current={page === current ? 'page' : undefined}
        >
          {page.title}
        </a>
      ))}
    </>
  );
}

function App({ isOnPaper }: { isOnPaper: boolean }): JSX.Element {
  const route = useCurrentRoute();
  const { parameters } = route;
  const page = route.page ? PAGES.find(({ name }) => name === route.page) : PAGES[0];
  const subject = parameters.id ?? parameters.name ?? parameters.for;
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    document.title = [subject, page?.title, baseName(embedded.file)].filter(Boolean).join(' · ');
    if (!main.current?.contains(document.activeElement))
      main.current?.focus({ preventScroll: true });
  }, [page, subject]);
  useLayoutEffect(restoreScroll, [route.visit]);
  // A report is printed whole. The explorer has no end, so it prints the page that is open.
  const drawn = isOnPaper && !embedded.explorer ? PAGES : page ? [page] : [];
  return (
    <PaperContext.Provider value={isOnPaper}>
      <nav aria-label="Pages">
        <header>
          <b>Holdfast</b>
          <span title={embedded.file}>{baseName(embedded.file)}</span>
        </header>
        {PAGES.some((page) => page.name === 'search') && <SearchBox />}
        <Links current={page} />
        <footer>
          {!embedded.strings && <p>The text of strings is left out.</p>}
          <p>Version {embedded.version}</p>
        </footer>
      </nav>
      <main ref={main} tabIndex={-1}>
        <Outage />
        {drawn.map((each) => {
          const own = each === page ? route : { ...route, parameters: {} };
          return (
            <section key={`${each.name} ${subject}`} class="page">
              <RouteContext.Provider value={own}>
                <each.Body {...own.parameters} />
              </RouteContext.Provider>
            </section>
          );
        })}
        {!drawn.length && (
          <Empty>There is no such page{embedded.explorer ? '' : ' in a report'}.</Empty>
        )}
        {embedded.explorer && page?.Body !== Frees && (
          <RouteContext.Provider value={route}>
            <Tray />
          </RouteContext.Provider>
        )}
      </main>
    </PaperContext.Provider>
  );
}

const container = document.body.appendChild(document.createElement('div'));
const draw = (isOnPaper: boolean): void => render(<App isOnPaper={isOnPaper} />, container);

addEventListener('keydown', focusSearch);
addEventListener('beforeprint', () => draw(true));
addEventListener('afterprint', () => draw(false));
draw(false);
