import { useDebounced } from '../lib/hooks';
import { nameOf, type Panel, type Variable } from './model';
import { limitNote, PanelBody } from './PanelBody';
import { usePanelResult } from './view';

/** A panel that is being made, which asks again when the typing pauses. */
export function PanelPreview({ panel, variables }: { panel: Panel; variables: Variable[] }) {
  const settled = JSON.parse(useDebounced(JSON.stringify(panel), 350)) as Panel;
  const answer = usePanelResult(settled, variables);
  return (
    <section className="card panel panel-preview" aria-label="Preview">
      <header className="card-header">
        <h3 className="truncate">{nameOf(panel)}</h3>
        <span className="card-note muted small truncate">{panel.type !== 'text' && limitNote(answer)}</span>
      </header>
      <PanelBody panel={panel} answer={answer} />
    </section>
  );
}
