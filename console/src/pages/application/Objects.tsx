import { ToggleGroup, ToggleGroupItem } from '@patternfly/react-core';
import { useEffect, useMemo, useRef, type KeyboardEvent } from 'react';

import type { TabProps } from '.';
import { useAddress } from '../../address';
import { keyOf, nameOf, type Application, type ManagedObject } from '../../api/argo';
import { useGet } from '../../api/queries';
import type { Metadata, Note } from '../../api/types';
import { Code, Copyable, toYaml, withoutRecords, YamlLine } from '../../components/Code';
import { Notes } from '../../components/Diagnostics';
import { Empty, Loaded, Loading } from '../../components/States';
import { Mark } from '../../components/Status';
import { describeObject, sentence } from '../../text';
import { ownPath, parseState, useManagedObjects, versionOf } from './api';
import { fieldsByLine } from './fields';
import { marksFor } from './graph';

function Origin({ application, object, field }: { application: Application; object: ManagedObject; field: string }) {
  const { group, kind, namespace, name } = object;
  const { data, error } = useGet<{ answer: string; reasons: Note[] }>(
    ownPath(nameOf(application), '/origin'),
    { group, kind, resourceNamespace: namespace, resourceName: name, field },
    { version: versionOf(application) },
  );
  if (error) return <p className="dr-message">{sentence(error.message)}</p>;
  if (!data) return <Loading />;
  return (
    <>
      <p className="dr-message">{data.answer}</p>
      <Notes notes={data.reasons} />
    </>
  );
}

/** The arrows go from field to field, so that Tab can pass over all of them. */
function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const buttons = [...event.currentTarget.querySelectorAll('button')];
  buttons[buttons.indexOf(event.target as HTMLButtonElement) + step]?.focus();
}

function Manifest({ yaml, field, onChoose }: { yaml: string; field?: string; onChoose: (field: string) => void }) {
  const fields = useMemo(() => fieldsByLine(yaml), [yaml]);
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    box.current?.querySelector('[aria-pressed=true]')?.scrollIntoView({ block: 'nearest' });
  }, []);
  const paths = [...fields.values()];
  const tabStop = paths.find((path) => path === field) ?? paths[0];
  return (
    <Copyable text={yaml}>
      <div
        ref={box}
        className="dr-code dr-manifest"
        role="toolbar"
        aria-orientation="vertical"
        aria-label="Fields"
        onKeyDown={moveFocus}
      >
        {yaml
          .trimEnd()
          .split('\n')
          .map((line, index) => {
            const path = fields.get(index);
            return path === undefined ? (
              <div key={index}>
                <YamlLine line={line} />
              </div>
            ) : (
              <button
                key={index}
                tabIndex={path === tabStop ? 0 : -1}
                aria-pressed={path === field}
                onClick={() => onChoose(path)}
              >
                <YamlLine line={line} />
              </button>
            );
          })}
      </div>
    </Copyable>
  );
}

function Chosen({ application, object }: { application: Application; object: ManagedObject }) {
  const [{ field, side }, change] = useAddress();
  const [desired, live] = [parseState(object.targetState), parseState(object.liveState)];
  const showsLive = live !== undefined && (side === 'live' || !desired);
  if (live) live.metadata = withoutRecords(live.metadata as Metadata);
  return (
    <div className="dr-stack">
      <div className="dr-row">
        <h2 className="dr-heading">{describeObject(object)}</h2>
        <ToggleGroup isCompact aria-label="Which state">
          <ToggleGroupItem
            text="Desired"
            isSelected={!showsLive}
            isDisabled={!desired}
            onChange={() => change({ side: '' })}
          />
          <ToggleGroupItem
            text="Live"
            isSelected={showsLive}
            isDisabled={!live}
            onChange={() => change({ side: 'live' })}
          />
        </ToggleGroup>
      </div>
      {showsLive ? (
        <Code label="The live object">{toYaml(live)}</Code>
      ) : (
        <div className="dr-explained">
          <Manifest yaml={toYaml(desired)} field={field} onChoose={(path) => change({ field: path })} />
          <section className="dr-stack" aria-labelledby="origin" aria-live="polite">
            <h3 id="origin" className="dr-heading">
              Where the value came from
            </h3>
            {field ? (
              <Origin application={application} object={object} field={field} />
            ) : (
              <p className="dr-subtle">Choose a line to see the file that set it, and what that overrode.</p>
            )}
          </section>
        </div>
      )}
    </div>
  );
}

export function ObjectsTab({ application }: TabProps) {
  const [{ object: wanted }, change] = useAddress();
  const statuses = new Map(application.status?.resources?.map((object) => [keyOf(object), object]));
  return (
    <Loaded query={useManagedObjects(application)}>
      {({ items }) => {
        const chosen = items?.find((object) => keyOf(object) === wanted) ?? items?.[0];
        if (!chosen) return <Empty title="No objects">Its source declares none.</Empty>;
        return (
          <div className="dr-objects">
            <ul aria-label="Objects">
              {items?.map((object) => {
                const { health, status } = statuses.get(keyOf(object)) ?? {};
                const marks = marksFor(health?.status, status, health?.message);
                return (
                  <li key={keyOf(object)}>
                    <button
                      aria-pressed={object === chosen}
                      title={marks.map(([, words]) => words).join(', ')}
                      onClick={() => change({ object: keyOf(object), field: '' })}
                    >
                      <span className="dr-node-kind">
                        <span>{object.kind}</span>
                        {marks.map(([tone], index) => (
                          <Mark key={index} tone={tone} />
                        ))}
                      </span>
                      {object.name}
                    </button>
                  </li>
                );
              })}
            </ul>
            <Chosen application={application} object={chosen} />
          </div>
        );
      }}
    </Loaded>
  );
}
