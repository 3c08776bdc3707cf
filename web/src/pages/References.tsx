import type { ComponentChildren, JSX } from 'preact';
import type { Counts, Culprit, Place, Refs } from '../answers';
import { useSection } from '../data';
import { count, counted, duration, place } from '../format';
import { Qualified, Stack } from '../parts/Names';
import { Plot } from '../parts/Plot';
import { Empty, Loaded, Omitted } from '../parts/Status';

export function referencesHeadline({ outstanding, errors, events }: Refs): string {
  const held = outstanding
    ? counted(outstanding, 'outstanding reference')
    : 'No outstanding references';
  return `${held} and ${errors.length ? counted(errors.length, 'error') : 'no errors'} in ${counted(events, 'event')}`;
}

interface SiteProps {
  site: Culprit;
  rank?: number;
  related?: Record<string, Place[] | undefined>;
  children: ComponentChildren;
}

/** Without the interpreter's own, unless those are all. */
function telling(frames: Place[]): Place[] {
  const own = frames.filter((frame) => !frame.runtime);
  return own.length ? own : frames;
}

function Site({ site, rank, related, children }: SiteProps): JSX.Element {
  const stacks = Object.entries({ Stack: site.stack, ...related });
  return (
    <article class={rank ? 'card' : 'card alert'}>
      <h2>
        <span class="rank">{rank ?? '!'}</span>
        <span>
          <b>{place(site)}</b> {children}
          {site.class && `, such as to a ${site.class}`}.
          {site.uncertain && <span class="tag">uncertain</span>}
        </span>
      </h2>
      <div class="columns">
        {stacks.map(
          ([title, frames]) =>
            !!frames?.length && (
              <section>
                <h3>{title}</h3>
                <Stack frames={telling(frames).slice(0, 12)} />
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
    <>
      <div class="gallery">
        {of.objects.map((object) => (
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
      <Omitted of={of} noun="count" />
    </>
  );
}

export function References(): JSX.Element {
  return (
    <>
      <Loaded outcome={useSection('refs')}>
        {(refs) => (
          <>
            <h1>{referencesHeadline(refs)}</h1>
            {refs.errors.map((error) => (
              <Site
                site={error}
                related={{ 'Made in': error.created, 'Deleted already in': error.deleted }}
              >
                made {counted(error.count, error.kind)}
              </Site>
            ))}
            {refs.sites.map((site, i) => (
              <Site site={site} rank={i + 1}>
                never gave back <b>{counted(site.outstanding, `${site.kind} reference`)}</b>
              </Site>
            ))}
            <Omitted of={refs} noun="site" />
          </>
        )}
      </Loaded>
      <h2>Counts over time</h2>
      <Loaded outcome={useSection('counts')} quiet>
        {(counts) => <Histories of={counts} />}
      </Loaded>
    </>
  );
}
