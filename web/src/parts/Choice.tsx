import type { JSX } from 'preact';
import { linkWith } from '../route';

/** Links that set one parameter. The first is chosen when it is absent. */
export function Choice(props: { name: string; chosen?: string; among: string[] }): JSX.Element {
  return (
    <span class="choice">
      {props.among.map((option, i) => (
        <a
          {...linkWith({ [props.name]: i ? option : '' })}
          aria-current={option === (props.chosen ?? props.among[0])}
        >
          {option}
        </a>
      ))}
    </span>
  );
}
