import { FormSelect, FormSelectOption } from '@patternfly/react-core';

import { useAddress } from '../../address';
import { keyOf, type TreeNode } from '../../api/argo';

/** Chooses one of an application's objects, and keeps the choice in the address. `none` names the choice of none. */
export function ObjectChoice({ objects, none }: { objects: TreeNode[]; none: string }) {
  const [{ object = '' }, change] = useAddress();
  return (
    <FormSelect
      className="dr-choice"
      aria-label="Object"
      value={object}
      onChange={(_, key) => change({ object: key, container: '' })}
    >
      <FormSelectOption value="" label={none} />
      {objects.map((node) => (
        <FormSelectOption key={keyOf(node)} value={keyOf(node)} label={`${node.kind} ${node.name}`} />
      ))}
    </FormSelect>
  );
}
