package otlpdecode

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A remark is what was odd in JSON, and has no form in protobuf. Where it arose, the protobuf gets a field
// with its index, so the decoder meets it inside the right record. That field means nothing in a sender's own protobuf.
type remark struct {
	offset int
	// One of these five is set.
	unknown   string
	warning   string
	rejection string
	repair    string
	line      int // of a request that ends here, and is one of several

	in              protoreflect.Name // the message that has the unknown field
	risk            risk              // of ignoring it
	field, original string            // of the repair
}

const (
	remarkNumber = 4000
	remarkField  = remarkNumber<<3 | varint
)

func (t *transcoder) remark(r remark) {
	t.spend(groupCost)
	t.out = protowire.AppendVarint(t.out, remarkField)
	t.out = protowire.AppendVarint(t.out, uint64(len(t.remarks)))
	t.remarks = append(t.remarks, r)
}

func (t *transcoder) note(repair, field, original string) {
	t.remark(remark{repair: repair, field: field, original: original})
}

func (d *decoder) heed(r remark) {
	switch {
	case r.repair != "":
		d.note(r.repair, r.field, r.original)
	case r.rejection != "":
		d.reject(r.offset, "%s", r.rejection)
	case r.warning != "":
		if len(d.Warnings) < maxProblems {
			d.Warnings = append(d.Warnings, Problem{Offset: r.offset, Cause: r.warning})
		}
	default:
		d.ignore(ignoredField{unknownField{in: r.in, name: r.unknown}, r.offset, r.risk})
	}
}
