package soak

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/telemetrytest"
)

const overloadFactor, floodRecords = 5, 5000

// flood sends the same encoded requests under ever new names, so that sending costs far less than storing.
type flood struct {
	*run
	first int64
	// halves has each signal's request, before and after its name.
	halves [][2][]byte

	mu       sync.Mutex
	sent     int
	outcomes map[outcome]int
}

func (r *run) newFlood() *flood {
	f := &flood{run: r, first: firstMicro(time.Now()), outcomes: map[outcome]int{}}
	const name = "request-000000000"
	for _, signal := range telemetrytest.Signals {
		before, after, _ := bytes.Cut(encoded(records(signal, name, f.first, floodRecords)), []byte(name))
		f.halves = append(f.halves, [2][]byte{before, after})
	}
	return f
}

func (f *flood) sendOne() {
	f.mu.Lock()
	which := f.sent % len(f.halves)
	f.sent++
	f.mu.Unlock()
	e := f.ledger.open(place{"shop", telemetrytest.Signals[which]}, f.first, floodRecords)
	body := io.MultiReader(bytes.NewReader(f.halves[which][0]), strings.NewReader(e.name), bytes.NewReader(f.halves[which][1]))
	result, said := f.sender.post(e.signal, body, "Authorization", f.tokens[e.tenant])
	f.ledger.settle(e, result)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.outcomes[result]++
	if result != acknowledged && result != shed && f.outcomes[result] == 1 {
		f.t.Errorf("in the overload, a request was %s: %s", result, said)
	}
}

// overload finds how much senders that wait for their answers get through, and then sends a multiple of that without waiting.
func (r *run) overload(measureFor, floodFor time.Duration) {
	defer r.disturb()()
	var sending sync.WaitGroup
	measure, began := r.newFlood(), time.Now()
	for range senders {
		sending.Go(func() {
			measure.sendOne()
			for time.Since(began) < measureFor {
				measure.sendOne()
			}
		})
	}
	sending.Wait()
	sustainable := float64(measure.outcomes[acknowledged]) / time.Since(began).Seconds()
	require.Positive(r.t, sustainable)
	r.audit()

	f, began := r.newFlood(), time.Now()
	for gap, at := time.Duration(float64(time.Second)/sustainable/overloadFactor), time.Duration(0); at < floodFor; at += gap {
		time.Sleep(time.Until(began.Add(at)))
		sending.Go(f.sendOne)
	}
	offered := time.Since(began)
	sending.Wait()
	r.t.Logf("overload: %.0f rows a second are sustainable; %.0f were offered for %s, and all answered after %s: %v", sustainable*floodRecords,
		float64(f.sent*floodRecords)/offered.Seconds(), floodFor, since(began), f.outcomes)
	if !short() {
		require.Positive(r.t, f.outcomes[shed], "nothing was shed")
		require.Positive(r.t, f.outcomes[acknowledged], "nothing got through")
	}
	r.sender.http.CloseIdleConnections()
	r.Await("the backlog's end", func() bool { return r.metric("tarn_intake_bytes")+r.metric("tarn_ingest_buffer_bytes") < 8<<20 })
	r.audit()
}
