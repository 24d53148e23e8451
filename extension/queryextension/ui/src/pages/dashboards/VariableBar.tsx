import { Select } from '../../components/controls';
import { Notice } from '../../components/surfaces';
import type { Variable } from '../../dashboards/model';
import { choose, useVariableStates, useView } from '../../dashboards/view';
import { ListPicker } from './ListPicker';

export function VariableBar({ variables }: { variables: Variable[] }) {
  const { data: states, error } = useVariableStates(variables);
  const asked = useView(variables).chosen;
  return (
    <>
      {variables.map(({ name, multiple, values, default: usual }) => {
        const state = states?.find((one) => one.name === name);
        const options = state?.options ?? values ?? [];
        const chosen = (Object.hasOwn(asked, name) ? asked[name] : undefined) ?? state?.chosen ?? usual ?? [];
        const Control = multiple ? Several : One;
        return (
          <div key={name} className="variable">
            <span className="truncate" aria-hidden>
              {name}
            </span>
            <Control name={name} options={options} chosen={chosen} />
          </div>
        );
      })}
      {error && variables.length > 0 && <Notice tone="danger">{error.message}</Notice>}
    </>
  );
}

interface Props {
  name: string;
  options: string[];
  chosen: string[];
}

function Several({ name, ...rest }: Props) {
  return <ListPicker label={name} none="All" onChange={(values) => choose(name, values)} {...rest} />;
}

function One({ name, options, chosen: [chosen = options[0] ?? ''] }: Props) {
  // What was chosen stays on offer in a time range that does not have it.
  const offered = options.includes(chosen) ? options : [chosen, ...options];
  return (
    <Select
      aria-label={name}
      value={chosen}
      options={offered.map((value) => ({ value, label: value || 'No values' }))}
      onChange={(value) => choose(name, [value])}
    />
  );
}
