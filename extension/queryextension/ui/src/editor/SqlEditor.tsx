import { PostgreSQL, sql } from '@codemirror/lang-sql';
import { useMemo } from 'react';
import type { EditorProps } from './props';
import { CodeMirror } from './CodeMirror';
import { useSqlSchema } from './useSqlSchema';

export default function SqlEditor(props: EditorProps) {
  const tables = useSqlSchema().data;
  const language = useMemo(() => {
    const schema = Object.fromEntries(
      (tables ?? []).map(({ name, columns }) => [name, columns.map((column) => column.name)]),
    );
    return sql({ dialect: PostgreSQL, schema, upperCaseKeywords: true });
  }, [tables]);
  return <CodeMirror language={language} {...props} />;
}
