package writer

import (
	"context"

	"github.com/tarnhq/tarn/internal/ingest/quota"
	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// doubt is a commit whose senders were refused because its reply was lost. If it did happen, their retries are repeats,
// which are free. So its charges stand until the catalog says which it was.
type doubt struct {
	lastSequence uint64
	charges      quota.Charges
}

// takeDoubt takes the charges away from a flush's requests.
func takeDoubt(f *flush) *doubt {
	d := &doubt{lastSequence: f.covers.Last}
	for _, r := range f.fresh {
		d.charges = append(d.charges, r.charges...)
		r.charges = nil
	}
	return d
}

// settleDoubt must succeed before the next commit, which would hide the answer.
func (w *Writer) settleDoubt(ctx context.Context) error {
	d := w.flusher.doubt
	if d == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, catalog.ReadTimeout)
	defer cancel()
	committed, err := w.lake.CommittedSequence(ctx, w.id)
	if err != nil {
		return err
	}
	d.charges.Settle(committed >= d.lastSequence)
	w.flusher.doubt = nil
	return nil
}
