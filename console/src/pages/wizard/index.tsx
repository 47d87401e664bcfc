import './wizard.css';

import { Button, Form, PageSection, Title } from '@patternfly/react-core';
import DownloadIcon from '@patternfly/react-icons/dist/esm/icons/download-icon';
import { useEffect, useRef, useState } from 'react';
import { useBlocker, useNavigate } from 'react-router';

import { useAddress } from '../../address';
import { send } from '../../api/client';
import { useAsk, useChange, useGet } from '../../api/queries';
import { useRefusal } from '../../api/rights';
import { hasErrors } from '../../api/types';
import { ActionButton } from '../../components/ActionButton';
import { Dialog } from '../../components/Dialog';
import { useLocalView } from '../../components/Listing';
import { PageHeader } from '../../components/PageHeader';
import { ErrorAlert, Loaded } from '../../components/States';
import { paths } from '../../paths';
import { blankDraft, objectsOf, problemsWith, yamlOf, type Choices, type Draft } from './draft';
import type { Editor } from './fields';
import { PlacementStep } from './PlacementStep';
import { Review, type DraftPlan } from './Review';
import { General, SyncPolicy, Template } from './steps';

const steps = [
  { title: 'General', Fields: General, fields: ['name', 'project'] },
  { title: 'Template', Fields: Template, fields: ['url', 'chart', 'revision', 'namespace'] },
  { title: 'Sync policy', Fields: SyncPolicy, fields: [] },
  { title: 'Placement', Fields: PlacementStep, fields: ['placement', 'labels', 'claims', 'limit'] },
] satisfies { title: string; Fields: unknown; fields: (keyof Draft)[] }[];
const review = steps.length;
const titles = [...steps.map(({ title }) => title), 'Review'];
const slugs = titles.map((title) => title.toLowerCase().replace(' ', '-'));

/** The first step before that one which has a problem, or else that one. */
function reach(wanted: number, draft: Draft): number {
  const problems = problemsWith(draft);
  const faulty = steps.findIndex(({ fields }, index) => index < wanted && fields.some((field) => problems[field]));
  return faulty < 0 ? wanted : faulty;
}

/** The draft outlasts a reload, which runs no clean-up, and ends when the wizard is left. */
function useDraft(start: Draft) {
  const [draft, setDraft] = useState<Draft>(() => {
    const stored = sessionStorage.getItem('draft');
    return stored ? { ...start, ...(JSON.parse(stored) as Draft) } : start;
  });
  useEffect(() => {
    if (draft !== start) sessionStorage.setItem('draft', JSON.stringify(draft));
    return () => sessionStorage.removeItem('draft');
  }, [draft, start]);
  return [draft, setDraft] as const;
}

function download(name: string, text: string) {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/yaml' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** The last step: the plan, and the two ways to finish. */
function useReview(draft: Draft, namespace: string, isOpen: boolean) {
  const objects = objectsOf(draft, namespace);
  const view = useLocalView([], 5);
  const submission = useChange(() => send('POST', '/api/drover/v1/drafts', { body: objects }));
  const enabled = isOpen && !submission.isPending && !submission.isSuccess;
  const plan = useAsk<DraftPlan>('/api/drover/v1/drafts/plan', { ...objects, ...view.query }, { enabled });
  const placementRefusal = useRefusal(
    isOpen && objects.placement ? { resource: 'clusters', action: 'update', object: '*' } : undefined,
  );
  const permission = { resource: 'applicationsets', action: 'create', object: `${draft.project.trim()}/${draft.name}` };
  return { view, plan, submission, permission, placementRefusal };
}

function Steps({ choices }: { choices: Choices }) {
  const [address, changeAddress] = useAddress();
  const [start] = useState<Draft>({
    ...blankDraft,
    project: choices.projects.includes('default') ? 'default' : (choices.projects[0] ?? 'default'),
    placement: address.placement ?? '',
  });
  const [draft, setDraft] = useDraft(start);
  const [current, setCurrent] = useState(() => reach(Math.max(slugs.indexOf(address.step ?? ''), 0), draft));
  const [showsProblems, setShowsProblems] = useState(false);
  const { view, plan, submission, permission, placementRefusal } = useReview(
    draft,
    choices.namespace,
    current === review,
  );

  const navigate = useNavigate();
  const kept = useRef(start);
  const leaving = useBlocker(({ nextLocation }) => nextLocation.pathname !== paths.create && draft !== kept.current);

  const problems = problemsWith(draft);
  const goTo = (wanted: number) => {
    const reached = reach(wanted, draft);
    setCurrent(reached);
    changeAddress({ step: slugs[reached] ?? '' });
    setShowsProblems(reached < wanted);
    submission.reset();
  };
  const body = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const first = ['[aria-invalid=true]', 'input:checked, input:not([type=radio])', 'h2'];
    first
      .map((selector) => body.current?.querySelector<HTMLElement>(selector))
      .find(Boolean)
      ?.focus();
  }, [current, showsProblems]);

  const editor: Editor = {
    draft,
    choices,
    change: (changes) => setDraft((earlier) => ({ ...earlier, ...changes })),
    problems: showsProblems ? problems : {},
  };
  const step = steps[current];
  const yaml = yamlOf(draft, choices.namespace);
  const isDoubtful = plan.isError || (plan.data && hasErrors(plan.data.plan));
  const create = () =>
    submission.mutate(undefined, {
      onSuccess: () => {
        kept.current = draft;
        void navigate(paths.set(draft.name));
      },
    });
  return (
    <div className="dr-wizard">
      <nav aria-label="Steps">
        <ol className="dr-wizard-steps">
          {titles.map((title, index) => (
            <li key={title}>
              <button type="button" aria-current={index === current ? 'step' : undefined} onClick={() => goTo(index)}>
                <span className="dr-step-number" aria-hidden>
                  {index + 1}
                </span>
                {title}
              </button>
            </li>
          ))}
        </ol>
      </nav>
      <Form
        noValidate
        className="dr-wizard-form"
        onSubmit={(event) => {
          event.preventDefault();
          if (step) goTo(current + 1);
        }}
      >
        <div className="dr-wizard-body dr-stack" ref={body} key={current}>
          <Title headingLevel="h2" tabIndex={-1}>
            {step?.title ?? 'Review'}
          </Title>
          <ErrorAlert title="The set was not created" error={submission.error} />
          {step ? <step.Fields editor={editor} /> : <Review yaml={yaml} query={plan} view={view} />}
        </div>
        <div className="dr-row dr-wizard-footer">
          <Button variant="secondary" isDisabled={current === 0} onClick={() => goTo(current - 1)}>
            Back
          </Button>
          {step ? (
            <Button type="submit">Next</Button>
          ) : (
            <>
              <ActionButton
                needs={permission}
                variant={isDoubtful ? 'warning' : 'primary'}
                // It is where Next was, so a double click must not reach it.
                unavailable={
                  placementRefusal ?? (plan.isPending || plan.isFetching ? 'the plan is still being made' : undefined)
                }
                isLoading={submission.isPending}
                isDisabled={submission.isPending}
                onClick={create}
              >
                {isDoubtful ? 'Create anyway' : 'Create'}
              </ActionButton>
              <Button
                variant="secondary"
                icon={<DownloadIcon />}
                onClick={() => {
                  kept.current = draft;
                  download(`${draft.name}.yaml`, yaml);
                }}
              >
                Download to commit
              </Button>
            </>
          )}
          <Button variant="link" onClick={() => void navigate(paths.sets)}>
            Cancel
          </Button>
        </div>
      </Form>
      {leaving.state === 'blocked' && (
        <Dialog
          title="Discard this ApplicationSet?"
          verb="Discard"
          change={() => Promise.resolve().then(leaving.proceed)}
          onClose={() => leaving.reset()}
        >
          <p>It has been neither created nor downloaded.</p>
        </Dialog>
      )}
    </div>
  );
}

export default function WizardPage() {
  const choices = useGet<Choices>('/api/drover/v1/drafts/choices', {}, { once: true });
  return (
    <>
      <PageHeader title="Create an ApplicationSet" trail={[{ title: 'ApplicationSets', to: paths.sets }]} />
      <PageSection isFilled hasBodyWrapper={false} padding={{ default: 'noPadding' }} className="dr-wizard-page">
        <Loaded query={choices}>{(loaded) => <Steps choices={loaded} />}</Loaded>
      </PageSection>
    </>
  );
}
