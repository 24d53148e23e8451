import { ChevronDown, Play, Square } from 'lucide-react';
import { call } from '../../api/client';
import { queryClient, useLoad } from '../../api/queries';
import type { Schemas, SqlResult } from '../../api/types';
import { SqlChart } from '../../charts/SqlChart';
import { Button } from '../../components/controls';
import { Menu, MenuItem } from '../../components/overlays';
import { Empty, Loaded } from '../../components/states';
import { Card, Notice } from '../../components/surfaces';
import { Tabs } from '../../components/Tabs';
import { CodeEditor } from '../../editor/CodeEditor';
import { ChartMenu } from '../../frames/ChartMenu';
import { Page } from '../../frames/Page';
import { formatCount, formatValue, plural } from '../../lib/format';
import { useDraft } from '../../lib/hooks';
import { useChoice, useParam } from '../../lib/url';
import { ResultTable } from '../../telemetry/ResultTable';
import { DownloadMenu } from './DownloadMenu';
import { examples } from './examples';
import { SchemaBrowser } from './SchemaBrowser';
import { SnapshotPicker } from './SnapshotPicker';
import './sql.css';

const shownRows = 10_000;
const resultKey = 'sql-result';

export default function SqlPage() {
  const [sql, setSql] = useParam('sql');
  const [snapshot, setSnapshot] = useParam('snapshot');
  const [draft, setDraft] = useDraft(sql);
  const request = { sql, snapshot: /^\d+$/.test(snapshot) ? Number(snapshot) : undefined };
  const load = (signal: AbortSignal) =>
    call('post', '/api/v1/sql', { body: { ...request, max_rows: shownRows }, signal });
  const result = useLoad([resultKey, request], load, { enabled: sql !== '', keepPrevious: false, staleTime: 0 });

  function run(text: string) {
    setDraft(text);
    if (text.trim() !== sql) setSql(text.trim());
    else if (sql) void result.refetch();
  }

  const exampleMenu = (
    <Menu
      trigger={
        <Button>
          Examples <ChevronDown />
        </Button>
      }
    >
      {examples.map((example) => (
        <MenuItem key={example.title} onSelect={() => run(example.sql)}>
          {example.title}
        </MenuItem>
      ))}
    </Menu>
  );
  return (
    <Page title="SQL" timePicker={false} actions={exampleMenu} fill>
      <div className="sql-page with-aside fill">
        <SchemaBrowser onRun={run} />
        <div className="stack">
          <div className="row">
            <CodeEditor
              language="sql"
              label="SQL"
              placeholder="SELECT service, count(*) FROM spans GROUP BY ALL"
              value={draft}
              onChange={setDraft}
              onRun={run}
            />
          </div>
          <div className="row wrap">
            <Button icon={Play} variant="primary" onClick={() => run(draft)}>
              Run
            </Button>
            {result.isFetching && (
              <Button icon={Square} onClick={() => void queryClient.cancelQueries({ queryKey: [resultKey] })}>
                Stop
              </Button>
            )}
            <span className="grow muted small desktop-only">Ctrl+Enter runs. Times are in UTC.</span>
            <SnapshotPicker value={snapshot} onChange={setSnapshot} />
          </div>
          <Card className="fill">
            {result.isPending && !result.isFetching ? (
              <Empty title={sql ? 'The query was stopped' : 'Ask the lake anything'}>
                {sql
                  ? 'Run it again, or narrow it first.'
                  : 'Write one SELECT in DuckDB’s SQL over spans, logs and metrics, or start from an example.'}
              </Empty>
            ) : (
              <Loaded query={result}>{(reply) => <Result result={reply} request={request} />}</Loaded>
            )}
          </Card>
        </div>
      </div>
    </Page>
  );
}

const tabs = [
  { value: 'table', label: 'Table' },
  { value: 'chart', label: 'Chart' },
] as const;

function Result({ result, request }: { result: SqlResult; request: Schemas['SQLRequest'] }) {
  const [view, setView] = useChoice('view', ['table', 'chart']);
  const { stats } = result;
  const rows = result.rows?.length ?? 0;
  const actions = (
    <>
      <span className="muted small" role="status">
        {plural(rows, 'row')} in {formatValue(stats.elapsed_ms, 'ms')} · {plural(stats.files_read, 'file')} read ·
        snapshot {result.snapshot}
      </span>
      <DownloadMenu request={request} />
      <ChartMenu chart={{ title: 'SQL result', query: { kind: 'sql', sql: request.sql } }} />
    </>
  );
  return (
    <Tabs label="Result" value={view} tabs={tabs} onChange={setView} actions={actions}>
      {result.truncated && (
        <Notice>
          Only the first {formatCount(rows)} rows are shown. A download has all, up to the server’s row cap.
        </Notice>
      )}
      {rows === 0 ? (
        <Empty title="No rows">The query ran, and nothing matched it.</Empty>
      ) : view === 'table' ? (
        <ResultTable result={result} />
      ) : (
        <SqlChart result={result} />
      )}
    </Tabs>
  );
}
