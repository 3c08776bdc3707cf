import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Query } from '../parts/Query';
import { go, href } from '../route';

const EXAMPLE = 'SELECT id, label(id), retained FROM objects ORDER BY retained DESC LIMIT 20';

const SCHEMA = {
  objects: 'id, class, shallow, retained, dominator, reachability, class_id',
  refs: 'source, target, kind, field, element, strength',
  classes: 'id, name, count, shallow, retained, superclass, loader',
  roots: 'id, kind, frame, thread',
  frames: 'id, thread, thread_name, depth, class, method, file, line, retained',
  functions: "field(id, 'name'), text(id), label(id), readable_size(bytes)",
};

export function Sql({ query }: { query?: string }): JSX.Element {
  const [draft, setDraft] = useState(query ?? EXAMPLE);
  const [turn, setTurn] = useState(0);
  useEffect(() => setDraft(query ?? EXAMPLE), [query]);
  const run = (): void => (draft === query ? setTurn(turn + 1) : go(href('sql', { query: draft })));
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
            onInput={(event) => setDraft(event.currentTarget.value)}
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
      {query && <Query key={`${turn} ${query}`} sql={query} />}
    </>
  );
}
