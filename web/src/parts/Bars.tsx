import type { JSX } from 'preact';
import type { Part } from '../answers';
import { count, size } from '../format';
import { type List, Listed } from './Listed';
import { ClassName } from './Names';

/** A number, over a bar that shows its part of the whole. */
export function Bar({ part, children }: { part: number; children: string }): JSX.Element {
  return (
    <span class="bar" style={{ '--part': `${Math.min(Math.abs(part) || 0, 1) * 100}%` }}>
      {children}
    </span>
  );
}

export function Contents({ parts, whole }: { parts: List<Part>; whole: number }): JSX.Element {
  return (
    <Listed list={parts} noun="class">
      {(rows) => (
        <table class="plain" aria-label="What it retains, by class">
          {rows.map((part) => (
            <tr>
              <td class="number wide">
                <Bar part={part.shallow / whole}>{size(part.shallow)}</Bar>
              </td>
              <td class="number narrow faint">{count(part.count)}</td>
              <td>
                <ClassName name={part.name} />
              </td>
            </tr>
          ))}
        </table>
      )}
    </Listed>
  );
}
