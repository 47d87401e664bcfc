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
    <Alert
      variant={variant}
      isInline
      component="div"
      className="dr-notice"
      title={
        <div className="dr-row">
          <strong>{title}</strong>
          {message && <span className="dr-message">{message}</span>}
          {children}
        </div>
      }
    />
  );
}
