package promapi

import (
	"bufio"
	"encoding/json"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// encoder writes a reply in small pieces. The JSON of an answer is many times its size, so it is never held whole.
type encoder struct {
	out *bufio.Writer
	// err is the first failure, after which lists are cut short. It means that the client has left.
	err error
}

func writeReply(w io.Writer, reply envelope) {
	e := &encoder{out: bufio.NewWriterSize(w, 32<<10)}
	e.text(`{"status":`)
	e.value(reply.Status)
	if reply.Data != nil {
		e.text(`,"data":`)
		reply.Data(e)
	}
	if reply.ErrorType != "" {
		e.field("errorType", reply.ErrorType)
		e.field("error", reply.Error)
	}
	if len(reply.Warnings) > 0 {
		e.field("warnings", reply.Warnings)
	}
	if len(reply.Infos) > 0 {
		e.field("infos", reply.Infos)
	}
	e.text("}\n")
	_ = e.out.Flush() // it fails only if the client has left
}

func (e *encoder) text(text string) {
	if e.err == nil {
		_, e.err = e.out.WriteString(text)
	}
}

func (e *encoder) bytes(encoded []byte) {
	if e.err == nil {
		_, e.err = e.out.Write(encoded)
	}
}

// value is for something small.
func (e *encoder) value(value any) {
	encoded, _ := json.Marshal(value) // every type that it is given has a form in JSON
	e.bytes(encoded)
}

// field writes any but the first of an object.
func (e *encoder) field(name string, value any) {
	e.text(`,"` + name + `":`)
	e.value(value)
}

func writeList[T any](e *encoder, list []T, write func(T)) {
	e.text("[")
	for i := 0; i < len(list) && e.err == nil; i++ {
		if i > 0 {
			e.text(",")
		}
		write(list[i])
	}
	e.text("]")
}

// labels takes one at a time, since those that a query builds can be long.
func (e *encoder) labels(set labels.Labels) {
	e.text("{")
	separator := ""
	set.Range(func(l labels.Label) {
		e.text(separator)
		e.string(l.Name)
		e.text(":")
		e.string(l.Value)
		separator = ","
	})
	e.text("}")
}

// string takes a piece at a time, since an escape is six times as long as its character.
func (e *encoder) string(text string) {
	const pieceBytes = 16 << 10
	e.text(`"`)
	for text != "" {
		end := min(len(text), pieceBytes)
		for end < min(len(text), pieceBytes+utf8.UTFMax) && !utf8.RuneStart(text[end]) {
			end++
		}
		quoted, _ := json.Marshal(text[:end]) // any string has a form in JSON
		e.bytes(quoted[1 : len(quoted)-1])
		text = text[end:]
	}
	e.text(`"`)
}

// result has the type first, for clients that decode as they read.
func (e *encoder) result(value parser.Value) {
	e.text(`{"resultType":"` + string(value.Type()) + `","result":`)
	switch value := value.(type) {
	case promql.Vector:
		writeList(e, value, e.sample)
	case promql.Matrix:
		writeList(e, value, e.series)
	default:
		e.value(value)
	}
	e.text("}")
}

func (e *encoder) sample(s promql.Sample) {
	e.text(`{"metric":`)
	e.labels(s.Metric)
	if s.H != nil {
		e.field("histogram", promql.HPoint{T: s.T, H: s.H})
	} else {
		e.text(`,"value":`)
		e.float(promql.FPoint{T: s.T, F: s.F})
	}
	e.text("}")
}

func (e *encoder) series(s promql.Series) {
	e.text(`{"metric":`)
	e.labels(s.Metric)
	if len(s.Floats) > 0 {
		e.text(`,"values":`)
		writeList(e, s.Floats, e.float)
	}
	if len(s.Histograms) > 0 {
		e.text(`,"histograms":`)
		writeList(e, s.Histograms, func(point promql.HPoint) { e.value(point) })
	}
	e.text("}")
}

// float is most of a large reply, and the engine's own type encodes it by reflection.
func (e *encoder) float(point promql.FPoint) {
	out := append(e.out.AvailableBuffer(), '[')
	out = strconv.AppendFloat(out, float64(point.T)/1000, 'f', -1, 64)
	out = append(out, `,"`...)
	out = strconv.AppendFloat(out, point.F, 'f', -1, 64)
	e.bytes(append(out, `"]`...))
}

func (e *encoder) exemplars(series exemplar.QueryResult) {
	e.text(`{"seriesLabels":`)
	e.labels(series.SeriesLabels)
	e.text(`,"exemplars":`)
	writeList(e, series.Exemplars, func(one exemplar.Exemplar) {
		e.text(`{"labels":`)
		e.labels(one.Labels)
		e.field("value", model.SampleValue(one.Value))
		e.field("timestamp", model.Time(one.Ts))
		e.text("}")
	})
	e.text("}")
}
