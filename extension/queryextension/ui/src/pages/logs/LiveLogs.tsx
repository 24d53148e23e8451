import { useEffect, useMemo, useState } from 'react';
import { openStream } from '../../api/client';
import type { Log, Schemas } from '../../api/types';
import { Empty } from '../../components/states';
import { Notice } from '../../components/surfaces';
import { formatCount, plural } from '../../lib/format';
import { parseJson } from '../../lib/json';
import { LogList, type LogListProps } from '../../telemetry/LogList';

const keptLines = 5000;
const redrawMillis = 250;

/** The logs that have arrived since a search, the latest first. */
function useTail(filter: string, after?: string) {
  const [arrived, setArrived] = useState<Log[]>([]);
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    let waiting: Log[] = [];
    const stream = openStream('/api/v1/logs/tail', { filter, after });
    stream.onmessage = (event: MessageEvent<string>) => waiting.push(parseJson(event.data) as Log);
    stream.onopen = () => setProblem(undefined);
    stream.onerror = () => {
      const isOver = stream.readyState === EventSource.CLOSED;
      setProblem((known) =>
        isOver
          ? 'The tail was refused. Turn Live off and on to try again.'
          : (known ?? 'The connection was lost. Reconnecting…'),
      );
    };
    stream.addEventListener('problem', (event) => setProblem((parseJson(event.data) as Schemas['ErrorModel']).detail));
    const timer = setInterval(() => {
      const batch = waiting.reverse();
      waiting = [];
      if (batch.length > 0) setArrived((earlier) => batch.concat(earlier).slice(0, keptLines));
    }, redrawMillis);
    return () => {
      stream.close();
      clearInterval(timer);
    };
  }, [filter, after]);
  return { arrived, problem };
}

/** A search's lines, topped by those that arrive after it. It needs a new key for each search. */
export function LiveLogs({ filter, after, logs: found, ...list }: LogListProps & { filter: string; after?: string }) {
  const { arrived, problem } = useTail(filter, after);
  const [held, setHeld] = useState<Log[]>();
  const logs = useMemo(() => {
    // Later pages of the search may hold lines that the tail brings too.
    const seen = new Set(arrived.map((log) => log.cursor));
    return arrived.concat(found.slice(0, keptLines).filter((log) => !seen.has(log.cursor))).slice(0, keptLines);
  }, [arrived, found]);
  const heldAt = held ? logs.findIndex((log) => log.cursor === held[0]?.cursor) : 0;
  const waiting = heldAt < 0 ? logs.length : heldAt;
  const footer = (
    <div className="list-end muted">
      Live keeps the latest {formatCount(keptLines)} lines. Turn it off to go further back.
    </div>
  );
  return (
    <>
      {problem && <Notice tone="warning">{problem}</Notice>}
      {logs.length === 0 ? (
        <Empty title="Waiting for logs">Those that match appear here as they arrive.</Empty>
      ) : (
        <LogList
          {...list}
          logs={held ?? logs}
          footer={footer}
          onReading={(isReading) => setHeld(isReading ? (held ?? logs) : undefined)}
        />
      )}
      {held && (
        <p className="live-paused floating" role="status">
          Paused while you read{waiting > 0 && `: ${plural(waiting, 'new line')}`}. Close the line and scroll to the top
          to go on.
        </p>
      )}
    </>
  );
}
