import { Button } from '@patternfly/react-core';
import { useNavigate } from 'react-router';

import { paths } from '../paths';

/** Open to everybody: who may not submit a set can still download one to commit. */
export function CreateButton() {
  const navigate = useNavigate();
  return <Button onClick={() => void navigate(paths.create)}>Create ApplicationSet</Button>;
}
