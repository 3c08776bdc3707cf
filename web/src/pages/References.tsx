import type { ComponentChildren, JSX } from 'preact';
import type { Counts, Culprit, Place, Refs } from '../answers';
import { useSection } from '../data';
import { count, counted, duration, place } from '../format';
import * as headlines from '../headlines';
import { type List, Listed, listOf } from '../parts/Listed';
import { Breakable, Qualified } from '../parts/Names';
import { Plot } from '../parts/Plot';
import { Recorded } from '../parts/Recorded';
import { Stack } from '../parts/Stack';
import { Empty, Loaded } from '../parts/Status';

interface SiteProps {
  site: Culprit;
  index: number;
  isError?: boolean;
  related?: Record<string, List<Place>>;
  children: ComponentChildren;
}

function Site({ site, index, isError, related, children }: SiteProps): JSX.Element {
  const stacks = Object.entries({ Stack: listOf(site, 'stack'), ...related });
  return (
    <article class={isError ? 'card alert' : 'card'}>
      <h2>
        <span class="rank">{isError ? '!' : index + 1}</span>
        <span>
          <b>
            <Breakable text={place(site)} />
          </b>{' '}
          {children}
          {site.class && `, such as to a ${site.class}`}.
          {site.uncertain && <span class="tag">uncertain</span>}
        </span>
      </h2>
      <div class="columns">
        {stacks.map(
          ([title, frames], i) =>
            frames.rows.length > 0 && (
              <section>
                <h3>{title}</h3>
                <Stack frames={frames} name={`${isError ? 'error' : 'site'}${index}.${i}`} />
              </section>
            ),
        )}
      </div>
    </article>
  );
}

function Histories({ of }: { of: Counts }): JSX.Element {
  if (!of.objects.length) return <Empty>No reference was taken during the recording.</Empty>;
  return (
    <Listed list={listOf(of, 'objects', 'main')} noun="object">
      {(objects) => (
        <div class="gallery">
          {objects.map((object) => (
            <article class="card">
              <p>
                <Qualified name={object.class || 'object'} /> <span class="id">{object.id}</span>
                <br />
                ends at <b>{count(object.count)}</b>{' '}
                <span class="faint">after {counted(object.changes, 'change')}</span>
              </p>
              <Plot
                label="Its count over time"
                points={object.points}
                format={count}
                ends={[
                  duration(object.points[0]?.[0] ?? 0),
                  duration(object.points.at(-1)?.[0] ?? 0),
                ]}
                isStepped
              />
            </article>
          ))}
        </div>
      )}
    </Listed>
  );
}

function Ledger({ of }: { of: Refs }): JSX.Element {
  return (
    <>
      <h1>{headlines.references(of)}</h1>
      <Listed list={listOf(of, 'errors')} noun="error">
        {(errors) =>
          errors.map((error, i) => (
            <Site
              site={error}
              index={i}
              isError
              related={{
                'Made in': listOf(error, 'created'),
                'Deleted already in': listOf(error, 'deleted'),
                'Its handle was reused in': listOf(error, 'next_owner'),
              }}
            >
              made {counted(error.count, error.kind)}
            </Site>
          ))
        }
      </Listed>
      <Listed list={listOf(of, 'sites', 'main')} noun="site">
        {(sites) =>
          sites.map((site, i) => (
            <Site site={site} index={i}>
              never gave back <b>{counted(site.outstanding, `${site.kind} reference`)}</b>
            </Site>
          ))
        }
      </Listed>
    </>
  );
}

function OneRecording({ file }: { file: string }): JSX.Element {
  return (
    <>
      <Loaded outcome={useSection('refs', file)}>{(refs) => <Ledger of={refs} />}</Loaded>
      <h2>Counts over time</h2>
      <Loaded outcome={useSection('counts', file)} quiet>
        {(counts) => <Histories of={counts} />}
      </Loaded>
    </>
  );
}

export const References = (): JSX.Element => <Recorded section="refs" Body={OneRecording} />;
