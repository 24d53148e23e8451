import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap, insertNewlineAndIndent } from '@codemirror/commands';
import { bracketMatching, HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { Compartment, type Extension } from '@codemirror/state';
import { EditorView, keymap, placeholder as placeholderText } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { useEffect, useEffectEvent, useRef } from 'react';
import { styleNonce } from '../lib/nonce';
import type { EditorProps } from './props';

const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.operatorKeyword, tags.modifier], color: 'var(--accent)', fontWeight: '600' },
  { tag: [tags.function(tags.variableName), tags.typeName], color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--success)' },
  { tag: [tags.number, tags.bool, tags.null, tags.labelName], color: 'var(--warning)' },
  { tag: tags.comment, color: 'var(--muted)' },
]);

const languageSlot = new Compartment();

export function CodeMirror({
  label,
  value,
  onChange,
  onRun,
  placeholder = '',
  language,
  runOnEnter,
}: EditorProps & { language: Extension; runOnEnter?: boolean }) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const changed = useEffectEvent(onChange);
  const run = useEffectEvent(({ state }: EditorView) => {
    onRun?.(state.doc.toString());
    return onRun !== undefined;
  });

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      extensions: [
        keymap.of([
          { key: 'Mod-Enter', run: (current) => run(current) },
          { key: 'Enter', run: (current) => Boolean(runOnEnter) && run(current), shift: insertNewlineAndIndent },
          { key: 'Tab', run: acceptCompletion },
          ...closeBracketsKeymap,
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        history(),
        closeBrackets(),
        bracketMatching(),
        autocompletion({ icons: false }),
        syntaxHighlighting(highlighting),
        placeholderText(placeholder),
        languageSlot.of([]),
        EditorView.lineWrapping,
        EditorView.cspNonce.of(styleNonce),
        EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
        EditorView.updateListener.of((update) => update.docChanged && changed(update.state.doc.toString())),
      ],
    });
    view.current = editor;
    // A dialog around the editor would take this Escape first, and close.
    const closeList = (event: KeyboardEvent) =>
      event.key === 'Escape' && closeCompletion(editor) && event.stopPropagation();
    addEventListener('keydown', closeList, true);
    return () => {
      removeEventListener('keydown', closeList, true);
      editor.destroy();
    };
  }, [label, placeholder, runOnEnter]);

  // These run after every render, and so also fill an editor that was just made.
  useEffect(() => {
    const editor = view.current;
    if (editor && languageSlot.get(editor.state) !== language)
      editor.dispatch({ effects: languageSlot.reconfigure(language) });
    if (editor && !editor.state.toText(value).eq(editor.state.doc)) {
      editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: value } });
    }
  });

  return <div ref={parent} />;
}
