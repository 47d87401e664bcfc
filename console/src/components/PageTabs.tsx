import { Nav, NavItem, NavList } from '@patternfly/react-core';
import { Link } from 'react-router';

interface Props {
  tabs: { title: string; to: string; count?: number }[];
  /** The title of the one that is shown. */
  current: string;
}

/** A page's sections. They are links, so that each has an address. */
export function PageTabs({ tabs, current }: Props) {
  return (
    <Nav variant="horizontal-subnav" aria-label="Sections" className="dr-tabs">
      <NavList>
        {tabs.map(({ title, to, count }) => (
          <NavItem key={title} isActive={title === current}>
            <Link to={to}>{count ? `${title} (${count})` : title}</Link>
          </NavItem>
        ))}
      </NavList>
    </Nav>
  );
}
