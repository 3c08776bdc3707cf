import type { JSX } from 'preact';
import type { Part } from '../answers';
import { count, size } from '../format';
import { ClassName } from './Names';

/** A number, over a bar that shows its part of the whole. */
export function Bar({ part, children }: { part: number; children: string }): JSX.Element {
  return (
    <span class="bar" style={{ '--part': `${Math.min(Math.abs(part) || 0, 1) * 100}%` }}>
      {children}
    </span>
  );
}

export function Contents({ parts, whole }: { parts: Part[]; whole: number }): JSX.Element {
  return (
    <table class="plain" aria-label="What it retains, by class">
      {parts.map((part) => (
        <tr>
          <td class="number wide">
            <Bar part={part.shallow / whole}>{size(part.shallow)}</Bar>
          </td>
          <td class="number faint">{count(part.count)}</td>
          <td>
            <ClassName name={part.name} />
          </td>
        </tr>
      ))}
    </table>
  );
}
