import { BellOff } from 'lucide-react';
import { useState } from 'react';
import { reloadAlerts } from '../../alerts/model';
import { useMay } from '../../api/access';
import { call } from '../../api/client';
import { Button } from '../../components/controls';
import { FormDialog, TextField, type FormValues } from '../../components/forms';
import { useClock } from '../../lib/clock';
import { parseLength } from '../../lib/time';
import { filledIn, PairsField, type Pair } from './PairsField';

const oneBlank = [{ label: '', value: '' }];

/** Opens the dialog that makes a silence, for those who may. */
export function SilenceButton({ matchers = oneBlank, children }: { matchers?: Pair[]; children: string }) {
  const [isOpen, setOpen] = useState(false);
  if (!useMay('edit')) return null;
  return (
    <>
      <Button icon={BellOff} onClick={() => setOpen(true)}>
        {children}
      </Button>
      {isOpen && <SilenceDialog start={matchers} onClose={() => setOpen(false)} />}
    </>
  );
}

function SilenceDialog({ start, onClose }: { start: Pair[]; onClose: () => void }) {
  const clock = useClock();
  const [pairs, setPairs] = useState(start);

  async function create(entered: FormValues) {
    const [matchers, from, length] = [filledIn(pairs), entered('starts').trim(), entered('length').trim()];
    if (matchers.length === 0) throw new Error('Give a label to match, such as service or rule.');
    if (!(parseLength(length) > 0)) throw new Error('Write its length as 30m, 2h or 7d.');
    const starts = from ? clock.parse(from) : undefined;
    if (Number.isNaN(starts)) throw new Error('Write its start as 2025-03-01 14:30, or leave it empty.');
    // From now means by the server's clock.
    const period =
      starts === undefined
        ? { ends: `now+${length}` }
        : { starts: new Date(starts).toISOString(), ends: new Date(starts + parseLength(length)).toISOString() };
    await call('post', '/api/v1/alerts/silences', { body: { matchers, comment: entered('comment'), ...period } });
    await reloadAlerts();
  }

  return (
    <FormDialog title="Silence alerts" action="Start the silence" onSubmit={create} onClose={onClose}>
      <PairsField legend="Those whose labels match all of these" kind="matcher" pairs={pairs} onChange={setPairs} />
      <div className="form-row">
        <TextField label="Length" name="length" defaultValue="2h" required />
        <TextField label={`Start, in ${clock.utc ? 'UTC' : 'local time'}`} name="starts" placeholder="Now" />
      </div>
      <TextField label="Reason" name="comment" maxLength={1000} />
      <p className="muted small">A silenced alert still shows here, and is sent if it still fires at the end.</p>
    </FormDialog>
  );
}
