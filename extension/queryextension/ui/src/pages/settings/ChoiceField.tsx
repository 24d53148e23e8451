import { useState, type ReactNode } from 'react';
import { Field, Select, type Option } from '../../components/controls';

interface Props {
  label: string;
  name: string;
  options: readonly Option<string>[];
  /** By default the first option. */
  initial?: string;
  hint?: ReactNode;
  /** Refuses the option whose value is empty. */
  required?: boolean;
}

/** A select that a form reads by its name. */
export function ChoiceField({ label, hint, initial, ...rest }: Props) {
  const [value, setValue] = useState(initial ?? rest.options[0]?.value ?? '');
  return (
    <Field label={label} hint={hint}>
      <Select value={value} onChange={setValue} {...rest} />
    </Field>
  );
}
