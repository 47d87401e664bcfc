import { Link } from 'react-router';

interface Props {
  tabs: { title: string; to: string; count?: number }[];
  /** The title of the one that is shown. */
  current: string;
}

/** A page's sections. They are links, so that each has an address. */
export function PageTabs({ tabs, current }: Props) {
  return (
    <nav aria-label="Sections" className="dr-tabs">
      {tabs.map(({ title, to, count }) => (
        <Link key={title} to={to} aria-current={title === current ? 'page' : undefined}>
          {count ? `${title} (${count.toLocaleString('en')})` : title}
        </Link>
      ))}
    </nav>
  );
}
