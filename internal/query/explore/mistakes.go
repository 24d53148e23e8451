package explore

// Mistake says what is wrong with a request, as a ParamError, without reading anything.
func (q AggregateRequest) Mistake() error {
	scan, period, err := q.scan()
	if err != nil {
		return err
	}
	a := aggregator{Aggregation: &Aggregation{Period: period, Measures: q.Measures, GroupBy: q.GroupBy}}
	return a.parse(scan.Table, q)
}
