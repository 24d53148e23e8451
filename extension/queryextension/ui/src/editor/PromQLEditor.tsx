import { PromQLExtension } from '@prometheus-io/codemirror-promql';
import { useMemo } from 'react';
import { send } from '../api/client';
import { hour, resolveRange, useTimeRange, type TimeRange } from '../lib/time';
import type { EditorProps } from './props';
import { CodeMirror } from './CodeMirror';

const ageOfStart = (range: TimeRange) => Date.now() - resolveRange(range)[0] || hour;

export default function PromQLEditor(props: EditorProps) {
  const range = useTimeRange();
  const language = useMemo(() => {
    const remote = {
      url: '/prometheus',
      httpMethod: 'GET' as const,
      lookbackInterval: ageOfStart(range),
      fetchFn: (url: RequestInfo, init?: RequestInit) => send(url as string, { signal: init?.signal }),
    };
    // Its linter would mark the original names, with dots, that Tarn accepts.
    return new PromQLExtension().activateLinter(false).setComplete({ remote }).asExtension();
  }, [range]);
  return <CodeMirror language={language} runOnEnter {...props} />;
}
