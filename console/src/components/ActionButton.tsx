import { Button, Tooltip, type ButtonProps } from '@patternfly/react-core';
import { useId, useRef } from 'react';

import { useRefusal, type Permission } from '../api/rights';
import { sentence } from '../text';

interface Props extends Omit<ButtonProps, 'ref'> {
  needs?: Permission;
  /** Another reason for which it cannot be used now. */
  unavailable?: string;
}

/** The policy line that would allow it is set apart, and one click selects it. */
function Reason({ text }: { text: string }) {
  return sentence(text)
    .split(/\b(p, .*, allow)/)
    .map((part, index) =>
      index % 2 === 0 ? (
        part
      ) : (
        <code key={index} className="dr-policy">
          {part}
        </code>
      ),
    );
}

/** A button that says why when it cannot be used. It stays focusable, so the keyboard reaches the reason too. */
export function ActionButton({ needs, unavailable, ...button }: Props) {
  const reason = useRefusal(needs) ?? unavailable;
  const trigger = useRef<HTMLButtonElement>(null);
  const id = useId();
  return (
    <>
      <Button {...button} ref={trigger} isAriaDisabled={Boolean(reason)} aria-describedby={reason ? id : undefined} />
      {reason && (
        <>
          <Tooltip
            triggerRef={trigger}
            content={<Reason text={reason} />}
            position="bottom"
            aria="none"
            maxWidth="34rem"
            isContentLeftAligned
          />
          <span id={id} hidden>
            {reason}
          </span>
        </>
      )}
    </>
  );
}
