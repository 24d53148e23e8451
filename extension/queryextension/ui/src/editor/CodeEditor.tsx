import { lazy, Suspense } from 'react';
import type { EditorProps } from './props';
import './editor.css';

const editors = { sql: lazy(() => import('./SqlEditor')), promql: lazy(() => import('./PromQLEditor')) };

/** An editor with highlighting and completion. Its code loads when it is first shown. */
export function CodeEditor({ language, ...props }: EditorProps & { language: keyof typeof editors }) {
  const Editor = editors[language];
  return (
    <div className={`editor ${language}`}>
      <Suspense fallback={<pre aria-busy>{props.value}</pre>}>
        <Editor {...props} />
      </Suspense>
    </div>
  );
}
