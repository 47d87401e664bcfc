import { Button, Label, PageSection, SearchInput } from '@patternfly/react-core';
import SearchIcon from '@patternfly/react-icons/dist/esm/icons/search-icon';
import { useEffect, useEffectEvent, useState } from 'react';

import { useAddress } from '../../address';
import { useFleet, type Fleet } from '../../api/fleet';
import { useSettled } from '../../api/queries';
import { CreateButton } from '../../components/CreateButton';
import { Notice } from '../../components/Notice';
import { PageHeader } from '../../components/PageHeader';
import { Empty, ErrorAlert, Failed, Loading } from '../../components/States';
import { countOf, sentence } from '../../text';
import { Matrix } from './Matrix';
import { Problems } from './Problems';
import { Totals } from './Totals';

const filterNames = ['search', 'selector', 'clusterSelector', 'set', 'cluster', 'status', 'problem'];

interface FilterProps {
  label: string;
  placeholder: string;
  value?: string;
  onChange: (value: string) => void;
}

/** It keeps its own text, and passes that on when the typing pauses. */
function TextFilter({ label, placeholder, value = '', onChange }: FilterProps) {
  const [text, setText] = useState(value);
  const settled = useSettled(text);
  const report = useEffectEvent((typed: string) => typed !== value && onChange(typed));
  const adopt = useEffectEvent((given: string) => given !== settled && setText(given));
  useEffect(() => void report(settled), [settled]);
  useEffect(() => void adopt(value), [value]);
  return (
    <SearchInput
      className="dr-filter"
      aria-label={label}
      placeholder={placeholder}
      value={text}
      onChange={(_, typed) => setText(typed)}
      onClear={() => setText('')}
    />
  );
}

function summarise({ applications, clusters }: Fleet) {
  return `${countOf(applications, 'application')} on ${countOf(clusters.length, 'cluster')}`;
}

export default function FleetPage() {
  const [address, change] = useAddress();
  const { fleet, error } = useFleet(Object.fromEntries(filterNames.map((name) => [name, address[name]])));
  const isFiltered = filterNames.some((name) => address[name]);
  const clear = () => change(Object.fromEntries(filterNames.map((name) => [name, ''])));
  const filter = (name: string) => ({ value: address[name], onChange: (value: string) => change({ [name]: value }) });

  return (
    <>
      <PageHeader
        title="Fleet"
        badges={fleet && <span className="dr-subtle">{summarise(fleet)}</span>}
        actions={<CreateButton />}
      />
      <PageSection isFilled hasBodyWrapper={false} className="dr-stack">
        {fleet?.hold && <Notice variant="info" title={sentence(fleet.hold)} />}
        <div className="dr-row" role="search">
          <TextFilter label="Search" placeholder="Name, project or cluster" {...filter('search')} />
          <TextFilter label="Application labels" placeholder="Application labels: team=shop" {...filter('selector')} />
          <TextFilter
            label="Cluster labels"
            placeholder="Cluster labels: env in (prod)"
            {...filter('clusterSelector')}
          />
          {['set', 'cluster'].map(
            (name) =>
              address[name] && (
                <Label key={name} onClose={() => change({ [name]: '' })}>
                  {sentence(name)}: {address[name]}
                </Label>
              ),
          )}
          {isFiltered && (
            <Button variant="link" isInline onClick={clear}>
              Clear filters
            </Button>
          )}
        </div>
        {error?.status === 400 && <ErrorAlert title="The filter cannot be read" error={error} />}
        {fleet && error && error.status > 400 && <ErrorAlert title="This page is out of date" error={error} />}
        {fleet ? (
          <>
            <Totals totals={fleet.totals} {...filter('status')} />
            <Problems fleet={fleet} {...filter('problem')} />
            {fleet.rowCount > 0 ? (
              <Matrix fleet={fleet} />
            ) : isFiltered ? (
              <Empty title="No application matches" icon={SearchIcon}>
                Search finds a part of a name. Labels are written as for kubectl: <code>env=prod,tier!=edge</code>.
              </Empty>
            ) : (
              <Empty title="No applications yet" actions={<CreateButton />}>
                An ApplicationSet delivers a folder or a chart to the clusters that a Placement chooses. Only the
                applications that you may see are shown here.
              </Empty>
            )}
          </>
        ) : error ? (
          error.status !== 400 && <Failed error={error} />
        ) : (
          <Loading />
        )}
      </PageSection>
    </>
  );
}
