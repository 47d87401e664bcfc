import { Link } from 'react-router';

import { describeGenerator, placementsOf, type ApplicationSet } from '../../api/argo';
import { Series } from '../../components/Listing';
import { Status } from '../../components/Status';
import { paths } from '../../paths';
import { markOfSet } from '../application/graph';

export function SetBadge({ set }: { set: ApplicationSet }) {
  const [tone, words] = markOfSet(set);
  return <Status tone={tone}>{words}</Status>;
}

/** A generator that reads a Placement leads to it. */
export function Generators({ set: { metadata, spec } }: { set: ApplicationSet }) {
  return (
    <Series>
      {(spec.generators ?? []).map((generator, index) => {
        const [placement] = placementsOf([generator]);
        const words = describeGenerator(generator);
        return placement ? (
          <Link key={index} to={paths.placement(metadata.namespace ?? '', placement)}>
            {words}
          </Link>
        ) : (
          words
        );
      })}
    </Series>
  );
}
