import { Plus } from 'lucide-react';
import { useState } from 'react';
import { Button, Checkbox, Input } from '../../components/controls';
import { Popover } from '../../components/overlays';
import { toggled } from '../../lib/hooks';

interface Props {
  label: string;
  options: string[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
  /** What choosing nothing means. */
  none: string;
  /** Text that is not among the options can be chosen too. */
  open?: boolean;
}

const maxShown = 200;

/** Chooses several of many texts. */
export function ListPicker(props: Props) {
  const text = props.chosen.join(', ') || props.none;
  const trigger = (
    <button type="button" className="input truncate" aria-label={`${props.label}: ${text}`} title={text}>
      {text}
    </button>
  );
  return (
    <Popover label={props.label} trigger={trigger}>
      <Choices {...props} />
    </Popover>
  );
}

function Choices({ options, chosen, onChange, none, open }: Props) {
  const [search, setSearch] = useState('');
  const [chosenAtFirst] = useState(chosen);
  const typed = search.trim();
  const all = [...new Set([...chosenAtFirst, ...options, ...chosen])];
  const found = all.filter((option) => option.toLowerCase().includes(typed.toLowerCase()));
  const isNew = open && typed !== '' && !all.includes(typed);
  const prompt = open ? 'Find or type one' : 'Find a value';
  function take(option?: string) {
    if (option !== undefined) onChange([...toggled(chosen, option)]);
    setSearch('');
  }
  return (
    <div className="key-picker stack">
      <Input
        aria-label={prompt}
        placeholder={prompt}
        value={search}
        onChange={(event) => setSearch(event.target.value)}
        onKeyDown={(event) =>
          event.key === 'Enter' && typed && take(all.includes(typed) ? typed : (found[0] ?? (open ? typed : undefined)))
        }
      />
      {/* A dialog stops the wheel for all that lies outside it, as this does. */}
      <div className="key-list" onWheel={(event) => event.stopPropagation()}>
        {!typed && !open && <Checkbox label={none} checked={chosen.length === 0} onChange={() => onChange([])} />}
        {found.slice(0, maxShown).map((option) => (
          <Checkbox
            key={option}
            label={
              <span className="truncate" title={option}>
                {option}
              </span>
            }
            checked={chosen.includes(option)}
            onChange={() => onChange([...toggled(chosen, option)])}
          />
        ))}
        {found.length > maxShown && <span className="muted">Type to find the other {found.length - maxShown}.</span>}
        {found.length === 0 && !open && <span className="muted">No value in the time range has this text.</span>}
      </div>
      {isNew && (
        <Button icon={Plus} onClick={() => take(typed)}>
          <span className="truncate">Add {typed}</span>
        </Button>
      )}
    </div>
  );
}
