package otlpdecode

// Budget bounds the memory that decoding takes, since two bytes of protobuf can become hundreds. The zero value has no bound.
type Budget struct {
	// Reserve is told the most that the request may take so far, in bytes. Its error ends the decoding.
	Reserve func(total int64) error
	// ForPdata is for a sink that keeps a structure for each record and value, and not just their text.
	ForPdata bool
}

// What the parts of a request take, in bytes.
const (
	byteCost      = 4   // as it is read, as text, as rows, and as a record of the log
	pdataByteCost = 2   // as pdata besides, and in the buffer that copies it
	recordCost    = 320 // a span, a log record or a point, and as much again as pdata
	groupCost     = 256 // a resource, a scope, a metric, an event, a link or an exemplar
	valueCost     = 112 // a key with its value
	numberCost    = 32  // in a list
)

// meter counts cost as it arises, and asks the budget only now and then.
type meter struct {
	Budget
	cost, reserved int64
	// failure ends the request.
	failure error
}

func (m *meter) spend(bytes int64) {
	m.cost += bytes
	if m.cost > m.reserved {
		m.reserve()
	}
}

func (m *meter) reserve() {
	const leastStep, mostStep = 4 << 10, 1 << 20
	m.reserved = m.cost + min(max(m.cost/16, leastStep), mostStep)
	if m.Reserve != nil && m.failure == nil {
		m.failure = m.Reserve(m.reserved)
	}
}

// spendOnPart is for an event, a link or an exemplar, which pdata keeps while the row builder writes it.
func (m *meter) spendOnPart() {
	m.spend(groupCost)
	if m.ForPdata {
		m.spend(numberCost)
	}
}
