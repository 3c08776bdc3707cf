// A page about a recording's events. Of several recordings that have them, it shows one at a time,
// or on paper all.
import type { JSX } from 'preact';
import type { Sections } from '../answers';
import { embedded, sourcesOf } from '../data';
import { baseName } from '../format';
import { useIsOnPaper } from '../paper';
import { href, currentRoute, useParameters } from '../route';

interface RecordedProps {
  section: keyof Sections;
  Body: (props: { file: string }) => JSX.Element;
}

export function Recorded({ section, Body }: RecordedProps): JSX.Element {
  const files = sourcesOf(section).map((source) => source.file);
  const { file } = useParameters();
  const chosen = files.find((each) => each === file) ?? files.at(-1) ?? '';
  const isOnPaper = useIsOnPaper();
  return (
    <>
      {(isOnPaper ? files : [chosen]).map((shown) => (
        <section key={shown}>
          {files.some((each) => each !== embedded.file) && (
            <p class="choice files">
              {(isOnPaper ? [shown] : files).map((each) => (
                <a href={href(currentRoute().page, { file: each })} aria-current={each === shown}>
                  {baseName(each)}
                </a>
              ))}
            </p>
          )}
          <Body file={shown} />
        </section>
      ))}
    </>
  );
}
