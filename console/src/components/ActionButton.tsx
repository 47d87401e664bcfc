import { Button, Tooltip, type ButtonProps } from '@patternfly/react-core';
import { useId, useRef } from 'react';

import { useRefusal, type Permission } from '../api/rights';
import { sentence } from '../text';

interface Props extends Omit<ButtonProps, 'ref'> {
  needs?: Permission;
  /** Another reason for which it cannot be used now. */
  unavailable?: string;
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
          <Tooltip triggerRef={trigger} content={sentence(reason)} aria="none" maxWidth="28rem" isContentLeftAligned />
          <span id={id} hidden>
            {reason}
          </span>
        </>
      )}
    </>
  );
}
