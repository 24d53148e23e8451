import type { Chart } from '../charts/chart';
import { Card, type CardProps } from '../components/surfaces';
import { ChartMenu } from './ChartMenu';

/** The frame of a chart. `chart` describes what the children draw, however they loaded it. */
export function ChartCard({ chart, actions, ...rest }: Omit<CardProps, 'title'> & { chart: Chart }) {
  const allActions = (
    <>
      {actions}
      <ChartMenu chart={chart} />
    </>
  );
  return <Card title={chart.title} actions={allActions} {...rest} />;
}
