import { PageHeader } from '../../components/PageHeader';

export default function PlacementsPage() {
  return <PageHeader title="Placements" />;
}
