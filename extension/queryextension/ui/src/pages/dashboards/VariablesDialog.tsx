import { ArrowUp, Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { Button, IconButton } from '../../components/controls';
import { Dialog } from '../../components/overlays';
import type { Variable } from '../../dashboards/model';
import { VariableEditor } from './VariableEditor';

interface Props {
  variables: Variable[];
  onChange: (variables: Variable[]) => void;
  onClose: () => void;
}

const maxVariables = 20;

export function VariablesDialog({ variables, onChange, onClose }: Props) {
  const [edited, setEdited] = useState(variables.length === 0 ? 0 : undefined);
  if (edited !== undefined) {
    return (
      <VariableEditor
        variable={variables[edited]}
        earlier={variables.slice(0, edited)}
        takenNames={variables.toSpliced(edited, 1).map(({ name }) => name)}
        onApply={(variable) => {
          onChange(variables.toSpliced(edited, 1, variable));
          setEdited(undefined);
        }}
        onClose={() => (variables.length === 0 ? onClose() : setEdited(undefined))}
      />
    );
  }
  const footer = (
    <>
      <Button icon={Plus} disabled={variables.length >= maxVariables} onClick={() => setEdited(variables.length)}>
        Add a variable
      </Button>
      <Button variant="primary" onClick={onClose}>
        Done
      </Button>
    </>
  );
  return (
    <Dialog title="Variables" onClose={onClose} footer={footer}>
      <p className="muted">
        A query names a variable as <code>$name</code>. Each can use those above it.
      </p>
      <ul className="ruled">
        {variables.map((variable, index) => {
          const { name, values, key, label, sql } = variable;
          const others = variables.toSpliced(index, 1);
          return (
            <li key={name} className="row compact">
              <code>${name}</code>
              <span className="grow muted small truncate">{values?.join(', ') ?? key ?? label ?? sql}</span>
              <IconButton
                icon={ArrowUp}
                label={`Move ${name} up`}
                disabled={index === 0}
                onClick={() => onChange(others.toSpliced(index - 1, 0, variable))}
              />
              <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => setEdited(index)} />
              <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => onChange(others)} />
            </li>
          );
        })}
      </ul>
    </Dialog>
  );
}
