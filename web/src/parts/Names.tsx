// Objects, classes and values. In the explorer they are links, and in a report plain text.
import type { ComponentChildren, JSX } from 'preact';
import type { Named, Value } from '../answers';
import { embedded } from '../data';
import { count, shortName } from '../format';
import { href } from '../route';

interface LinkProps {
  page: string;
  to: Record<string, string | null | undefined>;
  children: ComponentChildren;
}

function Link({ page, to, children }: LinkProps): JSX.Element {
  const isLive = embedded.explorer && Object.values(to).every(Boolean);
  return isLive ? (
    <a href={href(page, to as Record<string, string>)}>{children}</a>
  ) : (
    <>{children}</>
  );
}

export function ObjectLink(props: { id: Named['id']; children: ComponentChildren }): JSX.Element {
  return (
    <Link page="object" to={{ id: props.id }}>
      {props.children}
    </Link>
  );
}

/** A name may break after a separator; failing that, before a capital; and failing that, anywhere. */
const PIECES = /[^.$/_]{0,24}(?:[.$/_]+|$)|.{0,23}\s|.{1,24}(?=[A-Z])|.{1,24}/gsu;

export function Breakable({ text }: { text: string }): JSX.Element {
  const pieces = text.match(PIECES)?.filter(Boolean) ?? [];
  return (
    <>{pieces.flatMap((piece, i) => (i && pieces[i - 1] !== '.' ? [<wbr />, piece] : piece))}</>
  );
}

/** A package is there to be read, but faintly. */
export function Qualified({ name }: { name: string }): JSX.Element {
  const short = shortName(name);
  if (short === name || !name.endsWith(short)) return <Breakable text={name} />;
  return (
    <>
      <span class="package">
        <Breakable text={name.slice(0, -short.length)} />
      </span>
      <wbr />
      <Breakable text={short} />
    </>
  );
}

export function ClassName({ name }: { name: string }): JSX.Element {
  return (
    <Link page="class" to={{ name }}>
      <Qualified name={name} />
    </Link>
  );
}

export function ObjectName({ object }: { object: Named }): JSX.Element {
  return (
    <>
      <ObjectLink id={object.id}>
        <Qualified name={object.label ?? object.class ?? 'object'} />
      </ObjectLink>{' '}
      <span class="id">{object.id}</span>
    </>
  );
}

export function literal({ value, type, boxed, partial }: Value): string {
  const kind = boxed ?? type ?? 'object';
  if (typeof value !== 'string' || !['object', 'char'].includes(kind)) return String(value);
  return JSON.stringify(value) + (partial ? '…' : '');
}

/** The text itself is the link, so that it is in sight however long it is. */
export function AnyValue({ of, isBrief }: { of: Value; isBrief?: boolean }): JSX.Element {
  if (of.type === 'unrecorded') return <span class="faint">not in the dump</span>;
  if (of.value !== undefined)
    return (
      <>
        <ObjectLink id={of.id}>
          <code class={of.value === null ? 'faint' : 'literal'}>{literal(of)}</code>
        </ObjectLink>
        {of.id && !isBrief && (
          <>
            {' '}
            <span class="faint">{shortName(of.class ?? '')}</span> <span class="id">{of.id}</span>
          </>
        )}
      </>
    );
  const amount = of.entry_count ?? of.length;
  return (
    <>
      {of.id && <ObjectName object={of} />}
      {amount !== undefined && <span class="faint"> of {count(amount)}</span>}
      {of.shape && <span class="faint"> of shape {of.shape.map(count).join(' × ')}</span>}
      {of.as_text && <code class="literal"> {JSON.stringify(of.as_text)}</code>}
    </>
  );
}

/** A holder's sentence marks variables with backquotes. */
export function Phrase({ text }: { text: string }): JSX.Element {
  const parts = text.split(/`([^`]*)`/).map((part) => <Breakable text={part} />);
  return <>{parts.map((part, i) => (i % 2 ? <code>{part}</code> : part))}</>;
}
