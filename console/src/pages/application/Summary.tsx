import { Link, useParams } from 'react-router';

import type { TabProps } from '.';
import {
  automationOf,
  nameOf,
  revisionsOf,
  setOf,
  sourcesOf,
  toApplication,
  type ApplicationSpec,
} from '../../api/argo';
import { send } from '../../api/client';
import { useChange } from '../../api/queries';
import { ActionButton } from '../../components/ActionButton';
import { Age } from '../../components/Age';
import { Facts } from '../../components/Facts';
import { Notice } from '../../components/Notice';
import { paths } from '../../paths';
import { causesOf, sentence, shortRevision, startsWithPlace } from '../../text';
import { argoPath } from './api';

const conditionTitles: Record<string, string> = {
  InvalidSpecError: 'The application is not valid',
  ComparisonError: 'Git and the cluster cannot be compared',
  SyncError: 'The sync failed',
  DeletionError: 'Its objects cannot be deleted',
  DeferredWarning: 'Its sync has to wait',
  HeldWarning: 'A change waits for approval',
};

const titleOf = (type: string) =>
  conditionTitles[type] ?? type.replace(/\B[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);

function OperationNotice({ application }: Pick<TabProps, 'application'>) {
  const { status } = application;
  const { phase, message } = status?.operationState ?? {};
  const terminate = useChange(() => send('DELETE', argoPath(nameOf(application), '/operation')));
  if (phase === 'Running' || phase === 'Terminating') {
    const title = phase === 'Running' ? 'A sync is under way' : 'The sync is being stopped';
    return (
      <Notice variant="info" title={title} message={terminate.error?.message ?? message}>
        <ActionButton
          variant="link"
          isInline
          needs={toApplication('sync', application)}
          onClick={() => terminate.mutate()}
        >
          Stop it
        </ActionButton>
      </Notice>
    );
  }
  const isReported = status?.conditions?.some(({ type }) => type.endsWith('Error'));
  if ((phase !== 'Failed' && phase !== 'Error') || isReported) return null;
  return <Notice variant="danger" title="The last sync failed" message={message} />;
}

export function Notices({ application, holds }: TabProps) {
  const { tab } = useParams();
  const {
    metadata: { name, namespace = '', deletionTimestamp },
    status,
  } = application;
  // Under a hold it would repeat the hold's reason.
  const conditions = status?.conditions?.filter(({ type }) => type !== 'DeferredWarning' || holds.length === 0);
  return (
    <>
      {deletionTimestamp && <Notice variant="warning" title="It is being deleted" />}
      {holds.map(({ subject, reason, until, isOwn }) => (
        <Notice
          key={subject}
          variant="info"
          title={isOwn ? 'On hold' : `${sentence(subject)} is on hold`}
          message={reason}
        >
          <span className="dr-subtle">
            {until ? (
              <>
                Ends <Age time={until} />
              </>
            ) : (
              'It lasts until it is released'
            )}
          </span>
        </Notice>
      ))}
      {conditions?.map(({ type, message }, index) => (
        <Notice
          key={index}
          variant={type.endsWith('Error') ? 'danger' : 'warning'}
          title={titleOf(type)}
          // The Diagnostics tab says the same, with the lines.
          message={
            tab === 'diagnostics' && type === 'ComparisonError' && startsWithPlace(message)
              ? undefined
              : causesOf(message).join('\n')
          }
        >
          {type === 'HeldWarning' && <Link to={paths.approval('Application', namespace, name)}>Review it</Link>}
          {type.endsWith('Error') && tab !== 'diagnostics' && (
            <Link to={paths.application(nameOf(application), 'diagnostics')}>Show the source</Link>
          )}
        </Notice>
      ))}
      <OperationNotice application={application} />
    </>
  );
}

export function Sources({ spec }: { spec: ApplicationSpec }) {
  return sourcesOf(spec).map(({ repoURL, path, chart, targetRevision }, index) => (
    <div key={index}>
      {chart ?? path} at {targetRevision || 'HEAD'} <span className="dr-subtle">in {repoURL}</span>
    </div>
  ));
}

export function describePolicy(spec: ApplicationSpec): string {
  const automation = automationOf(spec);
  if (!automation) return 'Manual';
  return ['Automatic', automation.selfHeal && 'self-heal', automation.prune && 'prune'].filter(Boolean).join(', ');
}

export function Summary({ application, cluster }: TabProps) {
  const { spec, status } = application;
  const set = setOf(application);
  const revision = revisionsOf(status?.sync).map(shortRevision).join(', ');
  const operation = status?.operationState;
  return (
    <Facts
      isInline
      facts={{
        Source: <Sources spec={spec} />,
        'Target revision': revision && (
          <>
            {revision}
            {operation?.phase === 'Succeeded' && (
              <span className="dr-subtle">
                {' '}
                · last sync <Age time={operation.finishedAt} />
              </span>
            )}
          </>
        ),
        Destination: (
          <>
            <Link to={paths.cluster(cluster)}>{cluster || spec.destination.server}</Link>
            {spec.destination.namespace && <span className="dr-subtle"> · namespace {spec.destination.namespace}</span>}
          </>
        ),
        Project: spec.project,
        ApplicationSet: set && <Link to={paths.set(set)}>{set}</Link>,
        'Sync policy': describePolicy(spec),
      }}
    />
  );
}
