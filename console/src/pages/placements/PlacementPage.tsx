import { Button, PageSection } from '@patternfly/react-core';
import { useState } from 'react';
import { useNavigate, useParams } from 'react-router';

import { route } from '../../api/client';
import { useAsk, useGet, useSettled } from '../../api/queries';
import { Code, toYaml } from '../../components/Code';
import { Facts } from '../../components/Facts';
import { useView } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { Loaded } from '../../components/States';
import { Status } from '../../components/Status';
import { paths } from '../../paths';
import { countOf, sentence } from '../../text';
import { EffectView } from '../clusters/EffectView';
import { SetLinks } from '../clusters/parts';
import { describeSelection, PlacementBadge, Readers } from './parts';
import type { PlacementDetails, Verdicts } from './types';
import { verdictFilters, VerdictList } from './VerdictList';
import { noSupposition, questionOf, WhatIf } from './WhatIf';

function Details({ placement, path }: { placement: PlacementDetails; path: string }) {
  const view = useView(verdictFilters);
  const [supposed, setSupposed] = useState(noSupposition);
  const question = questionOf(useSettled(supposed, 300));
  const stored = useGet<Verdicts>(`${path}/clusters`, view.query, { live: true, keep: true });
  const whatIf = useAsk<Verdicts>(
    `${path}/what-if`,
    { ...question, ...view.query },
    { enabled: question !== undefined, keep: true, version: String(stored.data?.chosen) },
  );
  const answer = question && !whatIf.error ? whatIf.data : undefined;
  return (
    <div className="dr-split">
      <div className="dr-stack dr-loose">
        <Facts
          facts={{
            Namespace: placement.namespace,
            Selects: describeSelection(placement),
            'From the sets':
              placement.clusterSets.length > 0 ? (
                <SetLinks sets={placement.clusterSets} />
              ) : (
                `All that are bound to ${placement.namespace}`
              ),
            'Used by': <Readers {...placement} />,
          }}
        />
        {question && (whatIf.error ?? answer) && (
          <section className="dr-panel dr-stack dr-supposed" aria-label="Effect" aria-live="polite">
            {whatIf.error && <Status tone="bad">{sentence(whatIf.error.message)}</Status>}
            {answer?.effect && (
              <>
                <p>
                  With that change it would select <strong>{countOf(answer.chosen, 'cluster')}</strong>, as the table
                  now shows.
                </p>
                <EffectView effect={answer.effect} />
              </>
            )}
          </section>
        )}
        <Loaded query={stored}>{(today) => <VerdictList view={view} verdicts={answer ?? today} hasLinks />}</Loaded>
        <details>
          <summary>Specification as YAML</summary>
          <Code label="The Placement's spec">{toYaml(placement.spec)}</Code>
        </details>
      </div>
      <WhatIf
        placement={placement}
        clusters={stored.data?.items.map(({ cluster }) => cluster) ?? []}
        supposed={supposed}
        onChange={setSupposed}
      />
    </div>
  );
}

export function PlacementPage() {
  const { namespace = '', name = '' } = useParams();
  const navigate = useNavigate();
  const path = route`/api/drover/v1/placements/${namespace}/${name}`;
  // A set can read only the Placements of the hub's own namespace.
  const isUsable = useGet<{ namespace: string }>('/api/drover/v1/drafts/choices').data?.namespace === namespace;
  const use = () => void navigate(`${paths.create}?${new URLSearchParams({ placement: name }).toString()}`);
  const query = useGet<PlacementDetails>(path, {}, { live: true });
  return (
    <>
      <PageHeader
        title={name}
        trail={[{ title: 'Placements', to: paths.placements }]}
        badges={query.data && <PlacementBadge {...query.data} />}
        actions={
          isUsable &&
          query.data && (
            <Button variant="secondary" onClick={use}>
              Create an ApplicationSet on it
            </Button>
          )
        }
      />
      <PageSection isFilled hasBodyWrapper={false}>
        <Loaded query={query}>{(placement) => <Details key={path} placement={placement} path={path} />}</Loaded>
      </PageSection>
    </>
  );
}
