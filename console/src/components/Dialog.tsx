import { Button, Modal, ModalBody, ModalFooter, ModalHeader, TextInput } from '@patternfly/react-core';
import { useId, useState, type ReactNode } from 'react';

import { useChange } from '../api/queries';
import { ActionButton } from './ActionButton';
import { ErrorAlert } from './States';

interface Props {
  title: string;
  /** The words on the button that makes the change. */
  verb: string;
  change: () => Promise<unknown>;
  /** Why the change cannot be made yet. */
  unavailable?: string;
  isDestructive?: boolean;
  /** A name that must be typed first. */
  confirmation?: string;
  isWide?: boolean;
  onDone?: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before a change, makes it, and stays open with the reason if that fails. */
export function Dialog(props: Props) {
  const {
    title,
    verb,
    change,
    unavailable,
    isDestructive,
    confirmation = '',
    isWide,
    onDone,
    onClose,
    children,
  } = props;
  const [typed, setTyped] = useState('');
  const id = useId();
  const { mutate, isPending, error } = useChange(change);
  const onSuccess = () => {
    onClose();
    onDone?.();
  };
  return (
    <Modal
      isOpen
      variant={isWide ? 'large' : 'small'}
      position="top"
      positionOffset="5rem"
      onClose={onClose}
      aria-labelledby={id}
    >
      <ModalHeader title={title} labelId={id} titleIconVariant={isDestructive ? 'warning' : undefined} />
      <ModalBody tabIndex={0}>
        <div className="dr-stack">
          <ErrorAlert title="That did not work" error={error} />
          {children}
          {confirmation && (
            <label className="dr-change">
              <span>
                Type <strong>{confirmation}</strong> to confirm
              </span>
              <TextInput id={`${id}-name`} autoComplete="off" value={typed} onChange={(_, text) => setTyped(text)} />
            </label>
          )}
        </div>
      </ModalBody>
      <ModalFooter>
        <ActionButton
          variant={isDestructive ? 'danger' : 'primary'}
          unavailable={unavailable ?? (typed === confirmation ? undefined : 'Type the name first.')}
          isLoading={isPending}
          isDisabled={isPending}
          onClick={() => mutate(undefined, { onSuccess })}
        >
          {verb}
        </ActionButton>
        <Button variant="link" onClick={onClose}>
          Cancel
        </Button>
      </ModalFooter>
    </Modal>
  );
}
