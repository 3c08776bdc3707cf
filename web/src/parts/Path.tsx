// A chain of references, drawn from its root down.
import type { JSX } from 'preact';
import type { Step } from '../answers';
import { counted } from '../format';
import { ObjectName, Stack } from './Names';

export function Via({ step }: { step: Step }): JSX.Element {
  return <code class="via">{step.variable ?? step.via}</code>;
}

export function Path({ steps }: { steps: Step[] }): JSX.Element {
  return (
    <ol class="path" aria-label="Path from a root">
      {steps.map((step) => (
        <>
          {step.folded && <li class="folded">{counted(step.folded, 'more link')} like these</li>}
          <li class={step.inside ? 'inside' : ''}>
            <Via step={step} /> <ObjectName object={step} />
            {step.stack && <Stack frames={step.stack} />}
          </li>
        </>
      ))}
    </ol>
  );
}
