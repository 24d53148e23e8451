package rows

import (
	"bytes"
	"math/bits"
	"slices"
)

// Run is adjacent rows of one service.
type Run struct {
	// Service is valid until the batch is reset.
	Service  string
	From, To int
	// Newest is the latest of their times, in Unix microseconds.
	Newest int64
}

// ServiceRun returns the run that starts at a row of a Builder's batch, in which each row has a service and a time.
func (b *Batch) ServiceRun(from int) Run {
	services, times := b.Vector(b.Table.Service), b.Vector(b.Table.Time)
	service := services.refs[from]
	run := Run{Service: services.texts[service], From: from, To: from}
	for run.To < b.Len && services.refs[run.To] == service {
		run.Newest = max(run.Newest, times.words[times.refs[run.To]])
		run.To++
	}
	return run
}

// CountRepairs adds the repaired rows of a run to counts. Neighbours with the same notes are read once.
func (b *Batch) CountRepairs(run Run, counts *RepairCounts) {
	notes := b.Vector(b.Table.Repairs)
	previous, kinds := Null, uint32(0)
	for row := run.From; row < min(run.To, len(notes.refs)); row++ {
		ref := notes.refs[row]
		if ref == Null {
			continue
		}
		if ref != previous {
			previous, kinds = ref, kindsIn(notes.Bytes(ref))
		}
		for rest := kinds; rest != 0; rest &= rest - 1 {
			counts[bits.TrailingZeros32(rest)]++
		}
	}
}

// kindsIn reads back what notes.add wrote.
func kindsIn(notes []byte) (kinds uint32) {
	for {
		_, rest, found := bytes.Cut(notes, []byte(`{"repair":"`))
		if !found {
			return kinds
		}
		var name []byte
		name, notes, _ = bytes.Cut(rest, []byte(`"`))
		if repair := slices.Index(repairNames[:], asString(name)); repair >= 0 {
			kinds |= 1 << repair
		}
	}
}
