package rows

// Budget bounds the memory of a request's rows. A decoder estimates that from the request's size, and the builder
// adds what no size foretells: escapes, and notes. The zero value has no bound.
type Budget struct {
	// Reserve is told the most that the request may take so far, in bytes.
	Reserve func(total int64) error
	// Estimate is the decoder's, and Body the request's own size.
	Estimate, Body int64
}

// What a byte of these takes.
const (
	escapeCost = 4 // in a buffer that grows, in the rows, and in the record of the log
	noteCost   = 3 // in an arena that doubles, and in the record of the log
)

// account is a budget in use. Once it has been refused, the builder leaves out what it cannot pay for.
type account struct {
	Budget
	// surplus is what the builder adds to the estimate, and paid how much is reserved for it.
	surplus, paid int64
	failure       error
}

// Charge has the next request built within a budget. EndCharge must follow its Finish.
func (b *Builder) Charge(budget Budget) { b.account = account{Budget: budget} }

// Estimate takes a decoder's new estimate. Its error should end the decoding.
func (b *Builder) Estimate(total int64) error {
	a := &b.account
	a.Estimate = total
	a.reserve(total + a.paid)
	return a.failure
}

// EndCharge pays for the rows as they turned out, and for their binary form. After an error they must be dropped.
func (b *Builder) EndCharge() error {
	a := b.account
	b.account = account{}
	text := 0
	for i := range b.batch.vectors {
		text += b.batch.vectors[i].copied
	}
	unfilled := min(text, maxArena)
	a.reserve(a.Body + int64(b.batch.MemorySize()+unfilled+text))
	return a.failure
}

// spend reports whether the bytes are paid for. It asks the budget only now and then.
func (a *account) spend(bytes int) bool {
	const step = 16 << 10
	a.surplus += int64(bytes)
	if a.surplus > a.paid {
		a.paid = a.surplus + step
		a.reserve(a.Estimate + a.paid)
	}
	return a.failure == nil
}

func (a *account) reserve(total int64) {
	if a.Reserve != nil && a.failure == nil {
		a.failure = a.Reserve(total)
	}
}

// appendEscaped is AppendJSONString within the budget. Only long text is worth a pass of its own, to pay in advance.
func (e *valueEncoder) appendEscaped(out []byte, s string) []byte {
	const long = 16 << 10
	if e.account.failure != nil {
		return out
	}
	if len(s) < long {
		unescaped := len(out) + len(s) + len(`""`)
		out = AppendJSONString(out, s)
		e.account.spend(escapeCost * (len(out) - unescaped))
		return out
	}
	if !e.account.spend(escapeCost * escapeBytes(s)) {
		return out
	}
	return AppendJSONString(out, s)
}

// escapeBytes is how much longer AppendJSONString makes text, between its quotes.
func escapeBytes(s string) (extra int) {
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"', c == '\\', c == '\n', c == '\r', c == '\t':
			extra++
		case c < ' ':
			extra += len(`\u0000`) - 1
		}
	}
	return extra
}
