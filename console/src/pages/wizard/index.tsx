import { PageHeader } from '../../components/PageHeader';

export default function WizardPage() {
  return <PageHeader title="Create an ApplicationSet" />;
}
