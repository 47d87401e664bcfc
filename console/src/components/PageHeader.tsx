import { PageSection, Title } from '@patternfly/react-core';
import AngleRightIcon from '@patternfly/react-icons/dist/esm/icons/angle-right-icon';
import { Fragment, useEffect, type ReactNode } from 'react';
import { Link } from 'react-router';

interface Props {
  title: string;
  /** The pages above this one. */
  trail?: { title: string; to: string }[];
  /** Beside the title, such as a status. */
  badges?: ReactNode;
  actions?: ReactNode;
  /** A line under the title. */
  children?: ReactNode;
}

/** The top of every page. It also names the browser's tab. */
export function PageHeader({ title, trail, badges, actions, children }: Props) {
  useEffect(() => {
    document.title = `${title} · Drover`;
  }, [title]);
  return (
    <PageSection hasBodyWrapper={false} className="dr-header">
      <div className="dr-row">
        {trail && (
          <nav aria-label="Breadcrumb" className="dr-trail">
            {trail.map(({ title: above, to }) => (
              <Fragment key={to}>
                <Link to={to}>{above}</Link>
                <AngleRightIcon />
              </Fragment>
            ))}
          </nav>
        )}
        <Title headingLevel="h1">{title}</Title>
        {badges}
        {actions && <div className="dr-row dr-actions">{actions}</div>}
      </div>
      {children && <div className="dr-subtle">{children}</div>}
    </PageSection>
  );
}
