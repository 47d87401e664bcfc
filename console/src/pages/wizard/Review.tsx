import { Title } from '@patternfly/react-core';
import type { UseQueryResult } from '@tanstack/react-query';

import { hasErrors, type Plan } from '../../api/types';
import { Code } from '../../components/Code';
import { Pager, type Page, type View } from '../../components/Listing';
import { PlanView } from '../../components/PlanView';
import { ErrorAlert, Loading } from '../../components/States';
import { Status } from '../../components/Status';
import { countOf } from '../../text';

/** The plan is that of the Applications on this page. */
export interface DraftPlan extends Page<{ name: string; cluster: string }> {
  plan: Plan;
  partial: boolean;
}

function Planned({ planned: { items, total, plan, partial }, view }: { planned: DraftPlan; view: View }) {
  const isFaulty = hasErrors(plan);
  return (
    <>
      {total > 0 ? (
        <p>
          It makes <strong>{countOf(total, 'Application')}</strong>
          {total > items.length ? '. This page plans those on' : ', on'}{' '}
          {items.map(({ cluster }) => cluster).join(', ')}.
        </p>
      ) : (
        !isFaulty && <Status tone="warning">It makes no Application until its Placement selects a cluster.</Status>
      )}
      {partial && <Status tone="unknown">This leaves out the clusters that you may not see.</Status>}
      <Pager view={view} total={total} label="Applications" />
      {(total > 0 || isFaulty) && <PlanView plan={plan} />}
    </>
  );
}

export function Review({ yaml, query, view }: { yaml: string; query: UseQueryResult<DraftPlan>; view: View }) {
  return (
    <div className="dr-review">
      <section className="dr-stack" aria-label="Plan">
        <Title headingLevel="h3" size="md">
          What it would do
        </Title>
        <ErrorAlert title="There is no plan" error={query.error} />
        {query.isFetching ? <Loading what="Planning" /> : query.data && <Planned planned={query.data} view={view} />}
      </section>
      <section className="dr-stack">
        <Title headingLevel="h3" size="md">
          YAML
        </Title>
        <Code label="YAML">{yaml}</Code>
      </section>
    </div>
  );
}
