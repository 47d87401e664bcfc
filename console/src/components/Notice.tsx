import { Alert, type AlertProps } from '@patternfly/react-core';
import type { ReactNode } from 'react';

interface Props {
  variant: AlertProps['variant'];
  title: string;
  message?: string;
  /** A link or a button, after the message. */
  children?: ReactNode;
}

/** Something about the page's subject that needs a person's attention. */
export function Notice({ variant, title, message, children }: Props) {
  return (
    <Alert variant={variant} isInline component="p" title={title} className="dr-notice">
      {(message ?? children) && (
        <div className="dr-row">
          <span className="dr-message">{message}</span>
          {children}
        </div>
      )}
    </Alert>
  );
}
