// A chain of references, drawn from its root down.
import type { JSX } from 'preact';
import type { Holding, Step } from '../answers';
import { counted } from '../format';
import { Listed, listOf } from './Listed';
import { Breakable, ObjectName } from './Names';
import { Stack } from './Stack';
import { referenceLabel, Tick } from './Tick';

export function Via({ step }: { step: Step }): JSX.Element {
  return (
    <code class="via">
      <Breakable text={step.variable ?? step.via ?? ''} />
    </code>
  );
}

export function Path({ of }: { of: Pick<Holding, 'path'> }): JSX.Element {
  return (
    <Listed list={listOf(of, 'path', 'fixed')} noun="step">
      {(steps) => (
        <ol class="path" aria-label="Path from a root">
          {steps.map((step, i) => (
            <>
              {step.folded && (
                <li class="folded">{counted(step.folded, 'more link')} like these</li>
              )}
              <li class={step.inside ? 'inside' : ''}>
                <Tick
                  what={!step.folded && `${steps[i - 1]?.id ?? 'root'}->${step.id}`}
                  label={referenceLabel(steps[i - 1], step)}
                />
                <Via step={step} /> <ObjectName object={step} />
                {step.stack && <Stack frames={listOf(step, 'stack')} name={`${step.id}`} />}
              </li>
            </>
          ))}
        </ol>
      )}
    </Listed>
  );
}
