package explore

import "time"

// Divide resolves a window, and gives it about a hundred buckets that are no shorter than least.
func (w Window) Divide(least time.Duration) (Period, Steps, error) {
	period, err := w.resolve("")
	if err != nil {
		return period, Steps{}, err
	}
	steps, err := period.steps("auto", time.Millisecond)
	if err == nil && steps.StepSeconds < least.Seconds() {
		steps, err = period.steps(least.String(), time.Millisecond)
	}
	return period, steps, err
}

// Validate finds the mistakes of a request that is saved for later, without reading the lake.
func (q AggregateRequest) Validate() error {
	scan, period, err := q.scan()
	if err != nil {
		return err
	}
	return (&aggregator{Aggregation: &Aggregation{Period: period, Measures: q.Measures, GroupBy: q.GroupBy}}).parse(scan.Table, q)
}
