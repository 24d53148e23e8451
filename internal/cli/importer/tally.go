package importer

import (
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// tally counts the records that the server has acknowledged.
type tally struct {
	spans, logs, points int
	// repeats are those among them that it had stored already.
	repeats int
	// rejected are others, which the file's reader or the server left out.
	rejected int
}

func (t *tally) add(signal otlpdata.Signal, records int) {
	switch signal {
	case otlpdata.Traces:
		t.spans += records
	case otlpdata.Logs:
		t.logs += records
	case otlpdata.Metrics:
		t.points += records
	}
}

func (t *tally) merge(other tally) {
	t.spans += other.spans
	t.logs += other.logs
	t.points += other.points
	t.repeats += other.repeats
	t.rejected += other.rejected
}

func (t tally) String() string {
	var parts []string
	mention := func(count int, noun string) {
		if count > 0 {
			parts = append(parts, humanize.Comma(int64(count))+" "+english.PluralWord(count, noun, ""))
		}
	}
	mention(t.spans, "span")
	mention(t.logs, "log record")
	mention(t.points, "metric point")
	if len(parts) == 0 {
		return "no records" + t.describeRejected()
	}
	return english.WordSeries(parts, "and") + t.describeRepeats() + t.describeRejected()
}

func (t tally) describeRejected() string {
	if t.rejected == 0 {
		return ""
	}
	return ", with " + humanize.Comma(int64(t.rejected)) + " rejected"
}

func (t tally) describeRepeats() string {
	switch t.repeats {
	case 0:
		return ""
	case t.spans + t.logs + t.points:
		return " (all already stored)"
	default:
		return " (" + humanize.Comma(int64(t.repeats)) + " already stored)"
	}
}

func (t tally) beforeFailure(shift time.Duration) string {
	if t == (tally{}) {
		return "nothing from this file was sent"
	}
	return "sent from this file before that: " + t.String() + describeShift(shift)
}
