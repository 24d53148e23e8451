import { useApi } from '../../api/queries';
import { Segmented } from '../../components/controls';
import { Loaded } from '../../components/states';
import { Card, Notice } from '../../components/surfaces';
import { Page } from '../../frames/Page';
import { useTimeRange } from '../../lib/time';
import { useChoice, useParam, useParams } from '../../lib/url';
import { ErrorTable } from '../../telemetry/ErrorTable';
import { FilterBar } from '../../telemetry/FilterBar';
import { ErrorDetail } from './ErrorDetail';
import './errors.css';

const sources = [
  { value: 'both', label: 'Spans and logs' },
  { value: 'spans', label: 'Spans' },
  { value: 'logs', label: 'Logs' },
] as const;

const groupings = [
  { value: 'message', label: 'By message' },
  { value: 'frames', label: 'By stack' },
] as const;

export function ErrorsPage() {
  const params = Object.fromEntries(useParams());
  const [filter, setFilter] = useParam('filter');
  const [source, setSource] = useChoice('source', ['both', 'spans', 'logs']);
  const [by, setBy] = useChoice('by', ['message', 'frames']);
  const [groupId, setGroupId] = useParam('group');
  const errors = useApi('/api/v1/errors', {
    ...useTimeRange(),
    filter,
    by,
    source: source === 'both' ? undefined : source,
    limit: 200,
  });
  const list = errors.error ? undefined : errors.data;
  const group = list?.groups?.find(({ id }) => id === groupId);
  const choices = (
    <>
      <Segmented label="Source" value={source} options={sources} onChange={setSource} />
      <Segmented label="Grouping" value={by} options={groupings} onChange={setBy} />
    </>
  );
  const count = list && (list.truncated ? 'The 200 most frequent' : list.groups?.length || '');
  return (
    <Page title="Errors" fill>
      <div className="row">
        <FilterBar
          signal={source === 'logs' ? 'logs' : 'spans'}
          example="Filter errors, as in service=checkout"
          value={filter}
          onChange={setFilter}
          error={errors.error}
        />
      </div>
      {groupId && list && !group && !errors.isPlaceholderData && (
        <Notice>The chosen error is not among these. Try another time range or filter.</Notice>
      )}
      <div className="errors with-detail fill">
        <Card title="Grouped errors" note={count} actions={choices} className="fill">
          <Loaded query={errors}>
            {({ groups }) => <ErrorTable groups={groups ?? []} params={params} selected={group?.id} sortParam="sort" />}
          </Loaded>
        </Card>
        {list && group && (
          <ErrorDetail group={group} list={list} query={{ filter, by }} onClose={() => setGroupId('')} />
        )}
      </div>
    </Page>
  );
}
