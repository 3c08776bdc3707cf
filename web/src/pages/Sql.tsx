import type { JSX } from 'preact';
import { useContext, useLayoutEffect, useState } from 'preact/hooks';
import { Query } from '../parts/Query';
import { currentRoute, go, href, remember, RouteContext } from '../route';

const EXAMPLE = 'SELECT id, label(id), retained FROM objects ORDER BY retained DESC LIMIT 20';

const SCHEMA = {
  objects: 'id, class, shallow, retained, dominator, reachability, class_id',
  refs: 'source, target, kind, field, element, strength',
  classes: 'id, name, count, shallow, retained, superclass, loader',
  roots: 'id, kind, frame, thread',
  frames: 'id, thread, thread_name, depth, class, method, file, line, retained',
  'entries(id)': 'position, key, value, key_text, value_retained',
  functions: "field(id, 'name'), text(id), label(id), size(id), readable_size(bytes)",
};

export function Sql(props: { query?: string; limit?: string }): JSX.Element {
  const { query } = props;
  const { visit } = useContext(RouteContext);
  const written = (): string => currentRoute().parameters.draft ?? query ?? EXAMPLE;
  const [draft, setDraft] = useState(written);
  useLayoutEffect(() => setDraft(written()), [visit]);
  const [asked, ask] = useState({ visit: -1, turn: 0 });

  function write(text: string): void {
    setDraft(text);
    remember({ draft: text });
  }

  function run(): void {
    if (draft !== query) {
      if (query) remember({ draft: '' });
      go(href('sql', { query: draft }));
    }
    ask({ visit: currentRoute().visit, turn: asked.turn + 1 });
  }

  return (
    <>
      <h1>SQL</h1>
      <div class="columns uneven">
        <section>
          <textarea
            aria-label="Query"
            rows={6}
            spellcheck={false}
            value={draft}
            onInput={(event) => write(event.currentTarget.value)}
            onKeyDown={(event) =>
              event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run()
            }
          />
          <p class="tools">
            <button class="button primary" onClick={run}>
              Run
            </button>
            <span class="faint">Ctrl+Enter</span>
          </p>
        </section>
        <dl class="schema">
          {Object.entries(SCHEMA).map(([name, columns]) => (
            <>
              <dt>{name}</dt>
              <dd>{columns}</dd>
            </>
          ))}
        </dl>
      </div>
      {query && (
        <Query
          key={`${visit} ${asked.turn} ${props.limit}`}
          sql={query}
          isAsked={asked.visit === visit}
        />
      )}
    </>
  );
}
