import { Button } from '../../components/controls';
import { Dialog } from '../../components/overlays';
import { changesBetween } from '../../dashboards/changes';
import type { Draft } from '../../dashboards/draft';
import type { Entry } from '../../dashboards/model';
import { isWritable } from '../../dashboards/store';
import { Saved } from './Versions';

interface Props {
  draft: Draft;
  /** What the server has now. It is absent if the dashboard was deleted. */
  theirs?: Entry;
  isSaving: boolean;
  onReplace: () => void;
  onCopy: () => void;
  onClose: () => void;
}

export function ConflictDialog({ draft, theirs, isSaving, onReplace, onCopy, onClose }: Props) {
  const footer = (
    <div className="row wrap">
      <Button onClick={onClose}>Keep editing</Button>
      {(!theirs || isWritable(theirs)) && (
        <Button disabled={isSaving} onClick={onReplace}>
          {theirs ? 'Save over theirs' : 'Create it again'}
        </Button>
      )}
      <Button variant="primary" disabled={isSaving} onClick={onCopy}>
        Save as a copy
      </Button>
    </div>
  );
  return (
    <Dialog title={`This dashboard was ${theirs ? 'changed' : 'deleted'} meanwhile`} onClose={onClose} footer={footer}>
      <p>Your changes are not saved yet, and none is lost.</p>
      {theirs && (
        <section aria-label="Their changes">
          <h3>
            Version {theirs.version}, saved by <Saved entry={theirs} />
          </h3>
          <Changes changes={changesBetween(draft.base.spec, theirs.spec)} />
        </section>
      )}
      <section aria-label="Your changes">
        <h3>Yours</h3>
        <Changes changes={changesBetween(draft.base.spec, draft.spec)} />
      </section>
      {theirs && (
        <p className="muted">
          {isWritable(theirs)
            ? 'If you save over their version, it stays under Versions.'
            : `It now comes from the file ${theirs.file}, so only a copy can be saved.`}
        </p>
      )}
    </Dialog>
  );
}

function Changes({ changes }: { changes: string[] }) {
  return (
    <ul className="changes">
      {(changes.length > 0 ? changes : ['No difference']).map((change, index) => (
        <li key={index}>{change}</li>
      ))}
    </ul>
  );
}
