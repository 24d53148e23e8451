package otlpdecode_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
	"github.com/tarnhq/tarn/internal/testkit/promtest"
)

var (
	points = schema.Metrics
	latest = arrival.Add(rows.MaxFuture)
	// scraped is in milliseconds.
	scraped = arrival.UnixMilli() - 1234
)

func remoteWrite(version *otlpdecode.WriteVersion, all ...promtest.Series) *otlpdecode.RemoteWrite {
	return otlpdecode.FromRemoteWrite(version, promtest.Marshal(version, all...), latest)
}

// decodeWrite also requires the same rows by way of pdata, and by way of the OTLP that a further collector would send.
func decodeWrite(t testing.TB, request *otlpdecode.RemoteWrite, budget otlpdecode.Budget) (*rows.Batch, otlpdecode.Outcome, error) {
	t.Helper()
	builder := new(rows.Builder)
	builder.Begin(points.Table, arrival)
	outcome, err := request.Decode(builder, budget)
	batch := builder.Finish()
	if err != nil {
		return nil, outcome, err
	}
	require.Equal(t, outcome.Records, batch.Len)

	sink := otlpdata.NewSink(otlpdata.Metrics)
	again, err := request.Decode(sink, otlpdecode.Budget{ForPdata: true})
	require.NoError(t, err)
	require.Equal(t, outcome, again)
	requireSameRows(t, batch, rowsOfPdata(sink.Request))
	forwarded, err := sink.Request.MarshalProto()
	require.NoError(t, err)
	second, _, err := direct(otlpdecode.FromProto(otlpdata.Metrics, forwarded))
	require.NoError(t, err)
	requireSameRows(t, batch, second)
	return batch, outcome, nil
}

func writtenRows(t testing.TB, version *otlpdecode.WriteVersion, all ...promtest.Series) (written []rows.Row) {
	t.Helper()
	request := remoteWrite(version, all...)
	batch, outcome, err := decodeWrite(t, request, otlpdecode.Budget{})
	require.NoError(t, err)
	require.Empty(t, outcome.Problems)
	for index := range int32(batch.Len) {
		written = append(written, rows.Row{Batch: batch, Index: index})
	}
	return written
}

func inBothVersions(t *testing.T, test func(*testing.T, *otlpdecode.WriteVersion)) {
	for _, version := range promtest.Versions {
		t.Run(version.Message, func(t *testing.T) { test(t, version) })
	}
}

func named(name string, samples ...promtest.Sample) promtest.Series {
	return promtest.Series{Labels: labels.FromStrings("__name__", name), Samples: samples}
}

func TestRemoteWriteKeepsNamesLabelsAndValues(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version *otlpdecode.WriteVersion) {
		const notes = `[{"repair":"invalid_id","field":"span_id"}]`
		got := writtenRows(t, version,
			promtest.Float(scraped, 1.5, "http.größe_bucket", "job", "shop/web", "le", "1.0", "Zone", "a\"b", "empty", ""),
			promtest.Float(scraped, math.Inf(-1), "up", "tarn.repairs", notes, "tarn.histogram", "x"),
			promtest.Float(scraped, math.NaN(), "up"),
			promtest.Float(scraped, promtest.Stale, "up"))
		var cells [][]any
		for _, row := range got {
			require.Equal(t, scraped*1000, row.Word(points.Time))
			require.Equal(t, `prometheus {"tarn.verbatim":true} gauge`, row.View(points.ScopeName)+" "+row.View(points.ScopeAttributes)+" "+row.View(points.Type))
			require.False(t, row.Has(points.Repairs))
			cells = append(cells, []any{row.View(points.Service), row.View(points.Name), row.View(points.Attributes), row.Has(points.Value), fmt.Sprint(row.Float(points.Value)), row.Word(points.Flags)})
		}
		require.Equal(t, [][]any{
			{"shop/web", "http.größe_bucket", `{"Zone":"a\"b","job":"shop/web","le":"1.0"}`, true, "1.5", int64(0)},
			{"prometheus", "up", fmt.Sprintf(`{"tarn.histogram":"x","tarn.repairs":%q}`, notes), true, "-Inf", int64(0)},
			{"prometheus", "up", `{}`, true, "NaN", int64(0)},
			{"prometheus", "up", `{}`, false, "0", int64(1)},
		}, cells)
	})
}

func TestRemoteWriteRepairsNoTime(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version *otlpdecode.WriteVersion) {
		// As nanoseconds, the second, third and fourth would pass for seconds, milliseconds and microseconds.
		for _, at := range []int64{0, 1_500, 1_500_000, 1_500_000_000, latest.UnixMilli()} {
			row := writtenRows(t, version, promtest.Float(at, 1, "m"))[0]
			require.Equal(t, []any{true, at * 1000, false}, []any{row.Has(points.Time), row.Word(points.Time), row.Has(points.Repairs)})
		}
	})
	row := writtenRows(t, otlpdecode.WriteV2, named("m", promtest.Sample{Time: scraped, Start: 1_500}))[0]
	require.EqualValues(t, 1_500_000, row.Word(points.StartTime))
}

func TestRemoteWriteMetadata(t *testing.T) {
	plain := promtest.Float(scraped, 1, "cpu_seconds_total", "job", "node")
	described := plain
	described.Metadata = metadata.Metadata{Type: model.MetricTypeCounter, Unit: "seconds", Help: "Time spent."}
	requireDescribed := func(row rows.Row) {
		require.Equal(t, []string{"cpu_seconds_total", "Time spent.", `{"prometheus.type":"counter","prometheus.unit":"seconds"}`, ""},
			[]string{row.View(points.Name), row.View(points.Description), row.View(points.Metadata), row.View(points.Unit)})
	}

	v2 := writtenRows(t, otlpdecode.WriteV2, plain, described)
	requireDescribed(v2[1])
	require.Equal(t, v2[0].Word(points.SeriesID), v2[1].Word(points.SeriesID))

	described.Samples = nil
	for _, version := range promtest.Versions {
		alone := writtenRows(t, version, described)
		require.Len(t, alone, 1)
		requireDescribed(alone[0])
		require.Equal(t, []any{arrival.UnixMicro(), false, false}, []any{alone[0].Word(points.Time), alone[0].Has(points.Value), alone[0].Has(points.Repairs)})
	}
}

func TestARetriedRemoteWriteHasItsIdentity(t *testing.T) {
	identity := func(arrived time.Time, s promtest.Series) rows.Identity {
		builder := new(rows.Builder)
		builder.Begin(points.Table, arrived)
		_, err := remoteWrite(otlpdecode.WriteV1, s).Decode(builder, otlpdecode.Budget{})
		require.NoError(t, err)
		builder.Finish()
		_, id := builder.AppendIdentified(nil, "main")
		return id
	}
	described := named("m")
	described.Metadata.Help = "Help."
	fraction := func(count float64) promtest.Series {
		return named("m", promtest.Sample{FloatHistogram: &histogram.FloatHistogram{Count: count, ZeroCount: count}})
	}
	seen := []rows.Identity{{}}
	for _, s := range []promtest.Series{described, promtest.Float(0, 1, "m"), promtest.Float(1, 1, "m"), fraction(0.1), fraction(0.2)} {
		id := identity(arrival, s)
		require.Equal(t, id, identity(arrival.Add(time.Minute), s))
		require.NotContains(t, seen, id)
		seen = append(seen, id)
	}
}

func TestRemoteWriteExemplars(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version *otlpdecode.WriteVersion) {
		s := promtest.Float(scraped, 7, "m", "le", "1")
		s.Exemplars = []exemplar.Exemplar{
			{Labels: labels.FromStrings("trace_id", traceHex, "span_id", spanHex, "user", "ann"), Value: 0.5, Ts: 1_500},
			{Labels: labels.FromStrings("trace_id", strings.ToUpper(traceHex), "span_id", "0000000000000000"), Value: 2, Ts: 9},
		}
		got := writtenRows(t, version, s)
		require.Len(t, got, 3)
		require.JSONEq(t, `[{"time_unix_nano":1500000000,"value":0.5,"trace_id":"`+traceHex+`","span_id":"`+spanHex+`","attributes":{"user":"ann"}}]`, got[1].View(points.Exemplars))
		require.JSONEq(t, `[{"time_unix_nano":9000000,"value":2,"attributes":{"span_id":"0000000000000000","trace_id":"`+strings.ToUpper(traceHex)+`"}}]`, got[2].View(points.Exemplars))
		require.Equal(t, []any{false, int64(1_500_000), got[0].Word(points.SeriesID)}, []any{got[1].Has(points.Value), got[1].Word(points.Time), got[1].Word(points.SeriesID)})
	})
}

func wholeHistogram() *histogram.Histogram {
	return &histogram.Histogram{
		Schema: 3, Count: 16, Sum: 2.5, ZeroThreshold: 0.001, ZeroCount: 4,
		PositiveSpans: []histogram.Span{{Offset: -1, Length: 2}, {Offset: 2, Length: 1}}, PositiveBuckets: []int64{1, 2, -1},
		NegativeSpans: []histogram.Span{{Offset: 5, Length: 1}}, NegativeBuckets: []int64{6},
	}
}

func customHistogram() *histogram.Histogram {
	return &histogram.Histogram{
		Schema: histogram.CustomBucketsSchema, Count: 5, Sum: 9, CustomValues: []float64{1, 2, 4}, CounterResetHint: histogram.GaugeType,
		PositiveSpans: []histogram.Span{{Offset: 1, Length: 1}, {Offset: 1, Length: 1}}, PositiveBuckets: []int64{2, 1},
	}
}

func everyKindOfHistogram() promtest.Series {
	sparse := &histogram.Histogram{Schema: 8, Count: 3, PositiveSpans: []histogram.Span{{Length: 1}, {Offset: 262_144, Length: 1}}, PositiveBuckets: []int64{1, 1}}
	return named("h",
		promtest.Sample{Time: 1, Histogram: wholeHistogram()}, promtest.Sample{Time: 2, FloatHistogram: wholeHistogram().ToFloat(nil)},
		promtest.Sample{Time: 3, Histogram: customHistogram()}, promtest.Sample{Time: 4, FloatHistogram: wholeHistogram().ToFloat(nil).Div(4)},
		promtest.Sample{Time: 5, Histogram: sparse}, promtest.Sample{Time: 6, Histogram: &histogram.Histogram{Sum: promtest.Stale}})
}

func TestRemoteWriteHistograms(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version *otlpdecode.WriteVersion) {
		got := writtenRows(t, version, everyKindOfHistogram())
		describe := func(row rows.Row) string {
			return fmt.Sprintln(row.View(points.Type), row.View(points.Temporality), row.View(points.Attributes), row.Word(points.Count), row.Float(points.Sum),
				row.Word(points.Scale), row.Word(points.ZeroCount), row.Float(points.ZeroThreshold), row.Word(points.PositiveOffset), row.Counts(points.PositiveCounts),
				row.Word(points.NegativeOffset), row.Counts(points.NegativeCounts), row.Floats(points.Bounds), row.Counts(points.Counts), row.View(points.Repairs))
		}
		const unfit = `[{"repair":"unfit_histogram","field":"count","original":`
		for i, want := range []string{
			"exponential_histogram cumulative {} 16 2.5 3 4 0.001 -2 [1 3 0 0 2] 4 [6] [] [] ",
			"exponential_histogram cumulative {} 16 2.5 3 4 0.001 -2 [1 3 0 0 2] 4 [6] [] [] ",
			"histogram  {} 5 9 0 0 0 0 [] 0 [] [1 2 4] [0 2 0 3] ",
			"exponential_histogram cumulative {} 4 0.625 3 1 0.001 -2 [0 1 0 0 1] 4 [2] [] [] " +
				unfit + `{"count":4.0,"negative":[5,1.5],"positive":[-1,0.25,0,0.75,3,0.5],"zero_count":1.0}}]`,
			"exponential_histogram cumulative {} 3 0 8 0 0 0 [] 0 [] [] [] " + unfit + `{"count":3.0,"negative":[],"positive":[0,1.0,262145,2.0],"zero_count":0.0}}]`,
			"gauge  {} 0 0 0 0 0 0 [] 0 [] [] [] ",
		} {
			require.Equal(t, want+"\n", describe(got[i]))
		}
		require.EqualValues(t, 1, got[5].Word(points.Flags))
	})
}

func TestABadSampleCostsNoOther(t *testing.T) {
	check := func(version *otlpdecode.WriteVersion, bad []byte, cause string) {
		t.Helper()
		body := append(promtest.Marshal(version, promtest.Float(scraped, 1, "good", "job", "shop")), bad...)
		request := otlpdecode.FromRemoteWrite(version, body, latest)
		batch, outcome, err := decodeWrite(t, request, otlpdecode.Budget{})
		require.NoError(t, err)
		require.Equal(t, []int{1, 1}, []int{batch.Len, outcome.Rejected})
		require.Equal(t, otlpdecode.Written{Samples: 1}, request.Written)
		require.Contains(t, outcome.Message(), "timeseries[1]: "+cause)
	}
	v1 := func(s promtest.Series, cause string) {
		t.Helper()
		check(otlpdecode.WriteV1, promtest.Marshal(otlpdecode.WriteV1, s), cause)
	}
	spoiled := func(h *histogram.Histogram, spoil func(*histogram.Histogram), cause string) {
		t.Helper()
		spoil(h)
		require.Error(t, h.Validate(), "Prometheus rejects it too")
		v1(named("h", promtest.Sample{Histogram: h}), cause)
	}
	v1(promtest.Float(-1, 1, "m"), "a time is before 1970, in m")
	v1(promtest.Float(latest.UnixMilli()+1, 1, "m"), "a time is too far ahead")
	v1(promtest.Float(1, 1, ""), "the series has no label __name__")
	v1(promtest.Float(1, 1, "m", "a", "1", "a", "2"), "the label a is there twice")
	v1(promtest.Float(1, 1, "m", "", "1"), "a label has no name")
	v1(promtest.Series{Labels: labels.FromStrings("__name__", "m"), Exemplars: []exemplar.Exemplar{{Labels: labels.FromStrings("a", "\xff")}}},
		"of an exemplar, the value of the label a is not valid UTF-8")
	spoiled(wholeHistogram(), func(h *histogram.Histogram) { h.Schema = -5 }, "a histogram has a schema")
	spoiled(wholeHistogram(), func(h *histogram.Histogram) { h.PositiveSpans[0].Length++ }, "a histogram's spans do not fit")
	spoiled(wholeHistogram(), func(h *histogram.Histogram) { h.PositiveSpans[1].Offset = -1 }, "a histogram's spans overlap")
	spoiled(wholeHistogram(), func(h *histogram.Histogram) { h.PositiveBuckets[1] = -2 }, "a histogram has a negative count")
	spoiled(customHistogram(), func(h *histogram.Histogram) { h.CustomValues[1] = 1 }, "a histogram's bounds must rise")
	spoiled(customHistogram(), func(h *histogram.Histogram) { h.PositiveSpans[1].Offset++ }, "a histogram has buckets outside")
	check(otlpdecode.WriteV1, []byte(field(1, field(1, field(1, "__name__"), field(2, "m")), field(2, field(1, "text")))), "a sample is cut short")
	check(otlpdecode.WriteV2, []byte(field(5, field(1, "\x01\x63"), field(2))), "a label refers to a symbol that the request lacks")
	check(otlpdecode.WriteV2, []byte(field(5, field(1, "\x01\x02\x03"), field(2))), "the last label has no reference")
}

func TestASeriesWhoseLabelsWouldBeRepairedIsRejected(t *testing.T) {
	longest := strings.Repeat("x", rows.MaxTextBytes)
	var most []string
	for i := range rows.MaxKeys {
		most = append(most, fmt.Sprint("l", i), "v")
	}
	inBothVersions(t, func(t *testing.T, version *otlpdecode.WriteVersion) {
		for cause, bad := range map[string]promtest.Series{
			`the value of the label a is not valid UTF-8, in bad`:         promtest.Float(1, 2, "bad", "a", "x\xff"),
			`the name of the label a\xfe is not valid UTF-8`:              promtest.Float(1, 2, "bad", "a\xfe", "x"),
			`the value of the label __name__ is not valid UTF-8, in \xff`: promtest.Float(1, 2, "\xff"),
			`the value of the label a is over 4 MiB`:                      promtest.Float(1, 2, "bad", "a", longest+"x"),
			`xx... is over 4 MiB`:                                         promtest.Float(1, 2, "bad", longest+"x", "x"),
			`the series has over 10000 labels`:                            promtest.Float(1, 2, "bad", slices.Concat(most, []string{"a", "x"})...),
		} {
			batch, outcome, err := decodeWrite(t, remoteWrite(version, promtest.Float(1, 1, "bad", "a", "x\ufffd"), bad, promtest.Float(1, 3, "good")), otlpdecode.Budget{})
			require.NoError(t, err)
			require.Equal(t, []int{2, 1}, []int{batch.Len, outcome.Rejected}, cause)
			require.Contains(t, outcome.Message(), cause)
		}
		for _, row := range writtenRows(t, version, promtest.Float(1, 1, "m", "a", longest), promtest.Float(1, 1, "m", most...)) {
			require.False(t, row.Has(points.Repairs))
		}
	})
	_, _, err := decodeWrite(t, otlpdecode.FromRemoteWrite(otlpdecode.WriteV1, []byte(field(3, field(2, "m\xff"))), latest), otlpdecode.Budget{})
	require.ErrorContains(t, err, "the metadata's name is not valid UTF-8")
}

func TestASeriesStartTimeServesSamplesThatHaveNone(t *testing.T) {
	const name, created, own, at = "\x01\x02", "\x30\x05", "\x18\x07", "\x10\x09"
	const histogramAt, histogramsOwn = "\x78\x09", "\x88\x01\x08"
	body := field(4, "") + field(4, "__name__") + field(4, "m") +
		field(5, field(1, name), field(2, at), field(2, at, own), field(3, histogramAt), field(3, histogramAt, histogramsOwn), created) +
		field(5, field(1, name), field(2, at))
	batch, _, err := decodeWrite(t, otlpdecode.FromRemoteWrite(otlpdecode.WriteV2, []byte(body), latest), otlpdecode.Budget{})
	require.NoError(t, err)
	var starts []int64
	for index := range int32(batch.Len) {
		starts = append(starts, rows.Row{Batch: batch, Index: index}.Word(points.StartTime))
	}
	require.Equal(t, []int64{5000, 7000, 5000, 8000, 0}, starts)
}

func TestUnsortedLabelsGiveTheSameSeries(t *testing.T) {
	label := func(name, value string) string { return field(1, field(1, name), field(2, value)) }
	body := field(1, field(2), label("b", "2"), label("__name__", "m"), label("a", "1"))
	batch, _, err := decodeWrite(t, otlpdecode.FromRemoteWrite(otlpdecode.WriteV1, []byte(body), latest), otlpdecode.Budget{})
	require.NoError(t, err)
	requireSameRows(t, writtenRows(t, otlpdecode.WriteV2, promtest.Float(0, 0, "m", "a", "1", "b", "2"))[0].Batch, batch)
}

func TestARemoteWriteThatGivesNothingIsRefused(t *testing.T) {
	check := func(version *otlpdecode.WriteVersion, body []byte, want string) {
		t.Helper()
		_, _, err := decodeWrite(t, otlpdecode.FromRemoteWrite(version, body, latest), otlpdecode.Budget{})
		require.ErrorContains(t, err, want)
		require.Equal(t, errs.BadInput, errs.KindOf(err))
	}
	s := promtest.Float(scraped, 1, "m")
	v1, v2 := promtest.Marshal(otlpdecode.WriteV1, s), promtest.Marshal(otlpdecode.WriteV2, s)
	check(otlpdecode.WriteV1, v2, "looks like a io.prometheus.write.v2.Request")
	check(otlpdecode.WriteV2, v1, "looks like a prometheus.WriteRequest")
	check(otlpdecode.WriteV1, slices.Concat(v1, v1[:9]), "cut short")
	check(otlpdecode.WriteV1, promtest.Marshal(otlpdecode.WriteV1, promtest.Float(-5, 1, "m")), "no sample could be stored")
}

func TestRemoteWriteNamesItsServices(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version *otlpdecode.WriteVersion) {
		shop, bank := promtest.Float(1, 1, "m", "job", "shop"), promtest.Float(1, 1, "m", "job", "bank")
		require.Equal(t, "shop", remoteWrite(version, shop, shop).ServiceAt(""))
		require.Empty(t, remoteWrite(version, shop, bank).ServiceAt(""))
		require.Equal(t, "bank", remoteWrite(version, shop, bank).ServiceAt("timeseries[1]"))
	})
}

var errPastBudget = errors.New("past the budget")

func budgetOf(bytes int64) otlpdecode.Budget {
	return otlpdecode.Budget{Reserve: func(total int64) error {
		if total > bytes {
			return errPastBudget
		}
		return nil
	}}
}

func TestWhatASmallRemoteWriteStandsForIsCharged(t *testing.T) {
	long := promtest.Float(1, 1, "m", "long", strings.Repeat("x", 100_000))
	manySamples := long
	manySamples.Samples = make([]promtest.Sample, 1000)
	for _, all := range [][]promtest.Series{{manySamples}, slices.Repeat([]promtest.Series{long}, 1000)} {
		request := remoteWrite(otlpdecode.WriteV2, all...)
		require.Less(t, request.WireSize(), 200_000)
		_, outcome, err := decodeWrite(t, request, budgetOf(10<<20))
		require.ErrorIs(t, err, errPastBudget)
		require.Less(t, outcome.Records, 110)
	}
}

// scrapeOf is like a batch of node_exporter's series: one sample each, and a few in a row with one name.
func scrapeOf(count int) (all []promtest.Series) {
	for i := range count {
		s := promtest.Float(scraped, float64(i)*1.25, fmt.Sprintf("node_measure_%d_seconds_total", i/4),
			"cpu", fmt.Sprint(i%4), "instance", fmt.Sprintf("host-%d.example.com:9100", i/500), "job", "node", "mode", "idle")
		all = append(all, s)
	}
	return all
}

func decodeInto(t testing.TB, builder *rows.Builder, request *otlpdecode.RemoteWrite) {
	builder.Begin(points.Table, arrival)
	outcome, err := request.Decode(builder, otlpdecode.Budget{})
	if err != nil || outcome.Rejected > 0 {
		t.Fatal(outcome, err)
	}
	builder.Finish()
}

func TestRemoteWriteAllocatesNothingForASample(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version *otlpdecode.WriteVersion) {
		all := scrapeOf(1000)
		for i := range all {
			all[i].Metadata = metadata.Metadata{Type: model.MetricTypeCounter, Help: "Help."}
			all[i].Exemplars = []exemplar.Exemplar{{Labels: labels.FromStrings("trace_id", traceHex, "user", "ann"), Ts: scraped}}
			all = append(all, everyKindOfHistogram())
		}
		builder, request := new(rows.Builder), remoteWrite(version, all...)
		decodeInto(t, builder, request)
		require.Equal(t, otlpdecode.Written{Samples: 1000, Histograms: 6000, Exemplars: 1000}, request.Written)
		// A pool may lose the decoder, whose few lists then grow again.
		require.Less(t, testing.AllocsPerRun(5, func() { decodeInto(t, builder, request) }), 100.0)
	})
}

func BenchmarkRemoteWrite(b *testing.B) {
	const samples = 2000 // Prometheus's batch
	for _, version := range promtest.Versions {
		b.Run(version.Message, func(b *testing.B) {
			builder, request := new(rows.Builder), remoteWrite(version, scrapeOf(samples)...)
			b.ReportAllocs()
			for b.Loop() {
				decodeInto(b, builder, request)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*samples), "ns/sample")
		})
	}
}

func writeSeeds(version *otlpdecode.WriteVersion) [][]byte {
	full := promtest.Float(scraped, 1, "m", "job", "shop")
	full.Metadata = metadata.Metadata{Type: model.MetricTypeGauge, Help: "Help.", Unit: "bytes"}
	full.Exemplars = []exemplar.Exemplar{{Labels: labels.FromStrings("trace_id", traceHex, "user", "ann"), Ts: scraped}}
	return [][]byte{promtest.Marshal(version, full, promtest.Float(0, promtest.Stale, "m")), promtest.Marshal(version, everyKindOfHistogram())}
}

// requireSoundWrite holds for any bytes.
func requireSoundWrite(t *testing.T, version *otlpdecode.WriteVersion, body []byte) {
	request := otlpdecode.FromRemoteWrite(version, body, latest)
	request.ServiceAt("")
	batch, outcome, err := decodeWrite(t, request, budgetOf(16<<20))
	if err != nil {
		require.True(t, utf8.ValidString(err.Error()))
		return
	}
	require.True(t, utf8.ValidString(outcome.Message()))
	require.Equal(t, outcome.Rejected > 0, outcome.Message() != "", "a rejection has a reason")
	require.GreaterOrEqual(t, outcome.Records+outcome.Rejected, request.Records(), "each point is stored or counted")
	require.NoError(t, rows.NewBatch(batch.Table).ReadBinary(batch.AppendBinary(nil)))
	for row := range batch.Len {
		for _, name := range []string{"attributes", "resource", "metadata", "exemplars", "repairs"} {
			text := cell(batch, row, name)
			require.True(t, text == "NULL" || json.Valid([]byte(text)) && utf8.ValidString(text), text)
		}
		require.NotContains(t, cell(batch, row, "repairs"), `_time","field"`)
		require.NotContains(t, cell(batch, row, "repairs"), `"field":"attributes"`, "no label is changed")
	}
}

func TestRemoteWriteWithAnyByteSpoiled(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version *otlpdecode.WriteVersion) {
		for _, seed := range writeSeeds(version) {
			for at := range seed {
				for _, bits := range []byte{0x01, 0x08, 0xff} {
					spoiled := slices.Clone(seed)
					spoiled[at] ^= bits
					requireSoundWrite(t, version, spoiled)
				}
			}
		}
	})
}

func FuzzRemoteWrite(f *testing.F) {
	for i, version := range promtest.Versions {
		for _, seed := range writeSeeds(version) {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, body []byte) { requireSoundWrite(t, promtest.Versions[which%2], body) })
}
