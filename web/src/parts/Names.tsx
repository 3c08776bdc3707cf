// Objects, classes and values. In the explorer they are links, and in a report plain text.
import type { ComponentChildren, JSX } from 'preact';
import type { Named, Place, Value } from '../answers';
import { embedded } from '../data';
import { count, place, shortName } from '../format';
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

/** A package is there to be read, but faintly. */
export function Qualified({ name }: { name: string }): JSX.Element {
  const short = shortName(name);
  if (short === name || !name.endsWith(short)) return <>{name}</>;
  return (
    <>
      <span class="faint">{name.slice(0, -short.length)}</span>
      {short}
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

export function AnyValue({ of }: { of: Value }): JSX.Element {
  if (of.type === 'unrecorded') return <span class="faint">not in the dump</span>;
  const shown = of.value !== undefined && (
    <code class={of.value === null ? 'faint' : 'literal'}>{literal(of)}</code>
  );
  if (!of.id) return <>{shown}</>;
  const amount = of.entry_count ?? (shown ? undefined : of.length);
  return (
    <>
      {shown} <ObjectName object={of} />
      {amount !== undefined && <span class="faint"> of {count(amount)}</span>}
    </>
  );
}

/** A holder's sentence marks variables with backquotes. */
export function Phrase({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`]*)`/).map((part, i) => (i % 2 ? <code>{part}</code> : part))}</>;
}

export function Stack({ frames }: { frames: Place[] }): JSX.Element {
  return (
    <ol class="stack">
      {frames.map((frame) => (
        <li>{place(frame)}</li>
      ))}
    </ol>
  );
}
