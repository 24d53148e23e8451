import { useMemo } from 'react';
import { useApi } from '../../api/queries';
import type { Edge, Schemas } from '../../api/types';
import { Select } from '../../components/controls';
import { Empty, Loaded } from '../../components/states';
import { Card } from '../../components/surfaces';
import { Table, type Column } from '../../components/Table';
import { Page } from '../../frames/Page';
import { useTimeRange } from '../../lib/time';
import { useParam } from '../../lib/url';
import { calleeOf, callerOf, edgeId } from '../../telemetry/edges';
import { EndpointName } from '../../telemetry/EndpointName';
import { CoverageNotice, figureColumns, worstFirst } from '../../telemetry/figures';
import { ServiceGraph } from './ServiceGraph';

export default function MapPage() {
  const range = useTimeRange();
  const map = useApi('/api/v1/services/map', range);
  const overview = useApi('/api/v1/services', range);
  return (
    <Page title="Map">
      <Loaded query={map}>
        {(calls) => (
          <Loaded query={overview}>
            {(services) => (
              <>
                <CoverageNotice period={calls} now={map.dataUpdatedAt} />
                <Calls map={calls} overview={services} />
              </>
            )}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}

function Calls({ map, overview }: { map: Schemas['ServiceMap']; overview: Schemas['Overview'] }) {
  const [focus, setFocus] = useParam('service');
  const { services, edges } = useMemo(() => {
    const near = (map.edges ?? []).filter(({ caller, callee }) => !focus || caller === focus || callee === focus);
    const names = new Set([focus, ...near.flatMap(({ caller, callee }) => [caller, callee])]);
    return {
      edges: near.sort(worstFirst),
      services: (overview.services ?? []).filter(({ name, spans }) => spans > 0 && (!focus || names.has(name))),
    };
  }, [map, overview, focus]);

  const options = [
    { value: '', label: 'All services' },
    ...(overview.services ?? []).map(({ name }) => ({ value: name, label: `Around ${name}` })),
  ];
  const columns: Column<Edge>[] = [
    { title: 'Caller', sortBy: (edge) => edge.caller, cell: (edge) => <EndpointName endpoint={callerOf(edge)} /> },
    { title: 'Callee', sortBy: (edge) => edge.callee, cell: (edge) => <EndpointName endpoint={calleeOf(edge)} /> },
    ...figureColumns<Edge>(map).map((column) =>
      column.title === 'Errors' ? column : { ...column, desktopOnly: true },
    ),
  ];
  return (
    <>
      <Card
        title="Who calls whom"
        note="Thicker is busier. Red: 1% or more fail. Dashed: messages."
        actions={<Select aria-label="Focus" value={focus} options={options} onChange={setFocus} />}
      >
        {services.length + edges.length > 0 ? (
          <ServiceGraph services={services} edges={edges} />
        ) : (
          <Empty title="No spans in this time range">The map is drawn from traces. Try a longer time range.</Empty>
        )}
      </Card>
      {edges.length > 0 && (
        <Card title="Calls" note={map.truncated ? 'The 500 most frequent' : 'Worst first'}>
          <Table label="Calls" columns={columns} rows={edges} rowKey={edgeId} sortParam="sort" />
        </Card>
      )}
    </>
  );
}
