package otlpdecode

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/otlp/record"
)

const (
	maxProblems = 5
	// maxNotes and maxNotedBytes are what a row keeps.
	maxNotes      = 32
	maxNotedBytes = 256
)

// decoder is one pass over one request.
type decoder struct {
	Outcome
	meter
	sink    record.Sink
	signal  *signal
	remarks []remark

	// path has the index of the resource, the scope, the record or metric, and the point that is being read.
	path  [4]int
	depth int
	// pointsName is the field of the metric whose points are being read.
	pointsName string

	// These are about the record, or the heading of a group, that is being read.
	notes  []record.Note
	fault  Problem // why it cannot be stored, if it has a Cause
	values int64

	// unknown is the last field of the present group that was ignored, and listed are those in Unknown.
	unknown ignoredField
	listed  []unknownField
}

// unknownField has a name in JSON, and a number in protobuf.
type unknownField struct {
	in     protoreflect.Name
	name   string
	number protoreflect.FieldNumber
}

type ignoredField struct {
	unknownField
	offset int
}

func (u unknownField) String() string {
	if u.number != 0 {
		return fmt.Sprintf("a %s has no field %d", u.in, u.number)
	}
	return fmt.Sprintf("a %s has no field \"%s\"", u.in, excerpt(u.name))
}

// The fields that all signals have in common.
const (
	resourcesField = 1<<3 | sized
	headingField   = 1<<3 | sized
	membersField   = 2<<3 | sized
	schemaURLField = 3<<3 | sized
	// oldScopes is where early OTLP had its scopes. They count only if there are no others.
	oldScopes      = 1000
	oldScopesField = oldScopes<<3 | sized
)

func (d *decoder) request(wire string) {
	var whole group
	f := fields{rest: wire}
	for index := 0; d.failure == nil && f.next(); {
		if f.tag == resourcesField {
			d.enter(0, index)
			d.resourceGroup(f.text)
			d.depth = 0
			index++
			continue
		}
		d.unexpected(&f, d.signal.request)
		if d.fault.Cause != "" {
			d.report(d.takeFault())
		} else {
			whole.unknown = d.unknown
		}
		d.unknown = ignoredField{}
	}
	d.endGroup(&f, d.signal.request)
	d.endMembers(whole)
	if d.seen() == 0 { // they say why a download is empty
		d.Problems, d.Warnings = d.Warnings, nil
	}
}

func (d *decoder) resourceGroup(wire string) {
	d.spend(groupCost)
	resource := d.sink.NewResource()
	scopes := uint64(oldScopesField)
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case headingField:
			ofGroup := d.unknown
			d.resource(resource, f.text)
			d.unknown = ofGroup
		case membersField:
			scopes = membersField
		case schemaURLField:
			resource.SchemaURL = f.text
		case oldScopesField:
		default:
			d.unexpected(&f, d.signal.resources)
		}
	}
	d.endGroup(&f, d.signal.resources)
	d.nameNotes(0, "resource")
	g := d.beginMembers(&resource.Attributes)
	if g.fault.Cause != "" {
		d.rejectGroup(g, d.signal.countResource(wire))
		return
	}

	d.sink.BeginResource(resource)
	f = fields{rest: wire}
	for index := 0; d.failure == nil && f.next(); {
		if f.tag == scopes {
			d.enter(1, index)
			d.scopeGroup(f.text)
			index++
		}
	}
	d.sink.EndResource()
	d.endMembers(g)
}

func (d *decoder) scopeGroup(wire string) {
	d.spend(groupCost)
	scope := d.sink.NewScope()
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case headingField:
			ofGroup := d.unknown
			d.scope(scope, f.text)
			d.unknown = ofGroup
		case membersField:
		case schemaURLField:
			scope.SchemaURL = f.text
		default:
			d.unexpected(&f, d.signal.scopes)
		}
	}
	d.endGroup(&f, d.signal.scopes)
	d.nameNotes(0, "scope")
	g := d.beginMembers(&scope.Attributes)
	if g.fault.Cause != "" {
		d.rejectGroup(g, d.signal.countScope(wire))
		return
	}

	d.sink.BeginScope(scope)
	f = fields{rest: wire}
	for index := 0; d.failure == nil && f.next(); {
		if f.tag == membersField {
			d.enter(2, index)
			d.signal.member(d, f.text)
			index++
		}
	}
	d.sink.EndScope()
	d.endMembers(g)
}

// group is a resource, a scope or a metric whose heading has been read.
type group struct {
	fault   Problem
	unknown ignoredField
	depth   int
	// seen is how many records and problems came before it.
	seen int
}

func (d *decoder) beginMembers(attributes *record.Values) group {
	g := group{unknown: d.unknown, depth: d.depth, seen: d.seen()}
	g.fault = d.endHeading(attributes)
	return g
}

// endMembers reports a group that gave nothing but had a field that is not known, where its records may have been.
func (d *decoder) endMembers(g group) {
	if d.seen() == g.seen && g.unknown.in != "" {
		d.depth = g.depth
		d.report(d.problem(g.unknown.offset, g.unknown.String()))
	}
}

func (d *decoder) seen() int { return d.Records + len(d.Problems) + d.MoreProblems }

func (d *decoder) rejectGroup(g group, records int) {
	d.Rejected += max(records, 1)
	d.report(g.fault)
}

// endGroup fails the request if a list of records is broken, since nobody can say what it held.
func (d *decoder) endGroup(f *fields, message protoreflect.MessageDescriptor) {
	if f.broken && d.failure == nil {
		cause := fmt.Sprintf("the %s is cut short, or is not protobuf", message.Name())
		d.failure = errs.BadInput.Wrap(d.problem(0, cause))
	}
}

// endHeading finishes a record, or the heading of a group, and says why it cannot be stored, if so.
func (d *decoder) endHeading(attributes *record.Values) Problem {
	if len(d.notes) > 0 && d.fault.Cause == "" {
		attributes.AddNotes(d.notes)
		d.spend(recordCost * int64(len(d.notes)))
		d.Mended++
	}
	if !d.ForPdata { // their list is reused
		d.cost -= valueCost * d.values
	}
	d.notes = d.notes[:0]
	d.values = 0
	d.unknown = ignoredField{}
	return d.takeFault()
}

func (d *decoder) takeFault() Problem {
	fault := d.fault
	d.fault = Problem{}
	return fault
}

// accept finishes a span, a log record or a point, and reports whether the sink should have it.
func (d *decoder) accept(attributes *record.Values) bool {
	d.spend(recordCost)
	if d.ForPdata {
		d.spend(recordCost)
	}
	fault := d.endHeading(attributes)
	if fault.Cause != "" {
		d.Rejected++
		d.report(fault)
		return false
	}
	d.Records++
	return d.failure == nil
}

// end finishes any message inside a record or a heading.
func (d *decoder) end(f *fields, message protoreflect.MessageDescriptor) {
	if f.broken {
		d.reject(0, "the %s is cut short, or is not protobuf", message.Name())
	}
}

// unexpected takes a field that a message's own code does not.
func (d *decoder) unexpected(f *fields, message protoreflect.MessageDescriptor) {
	field := message.Fields().ByNumber(f.number())
	switch {
	case f.tag == remarkField && d.remarks != nil:
		d.heed(d.remarks[f.word])
	case f.number() == 0: // as in a run of zero bytes
		f.fail()
	case field == nil:
		d.ignore(unknownField{in: message.Name(), number: f.number()}, 0)
	case strings.HasSuffix(string(field.Name()), "_strindex"): // for profiles alone
	default:
		d.reject(0, "the %s's field %d has wire type %d, and so is no %s; is this another signal?", message.Name(), f.number(), f.tag&7, field.Name())
	}
}

// reject gives up the record that is being read. The first reason counts.
func (d *decoder) reject(offset int, format string, args ...any) {
	switch {
	case d.fault.Cause != "":
	case len(d.Problems) == maxProblems: // it will only be counted
		d.fault.Cause = format
	default:
		d.fault = d.problem(offset, fmt.Sprintf(format, args...))
	}
}

func (d *decoder) ignore(field unknownField, offset int) {
	d.unknown = ignoredField{field, offset}
	if len(d.listed) < maxProblems && !slices.Contains(d.listed, field) {
		d.listed = append(d.listed, field)
		d.Unknown = append(d.Unknown, d.problem(offset, field.String()))
	}
}

func (d *decoder) report(p Problem) {
	if len(d.Problems) < maxProblems {
		d.Problems = append(d.Problems, p)
	} else {
		d.MoreProblems++
	}
}

func (d *decoder) enter(level, index int) {
	d.path[level] = index
	d.depth = level + 1
}

func (d *decoder) problem(offset int, cause string) Problem {
	names := [...]string{d.signal.names[0], d.signal.names[1], d.signal.names[2], d.pointsName + ".dataPoints"}
	var steps []string
	for level := range d.depth {
		steps = append(steps, fmt.Sprintf("%s[%d]", names[level], d.path[level]))
	}
	return Problem{Path: strings.Join(steps, "."), Offset: offset, Cause: cause}
}

func (d *decoder) note(repair, field, original string) {
	if len(original) > maxNotedBytes {
		original = ""
	}
	if len(d.notes) < maxNotes {
		d.notes = append(d.notes, record.Note{Repair: repair, Field: field, Original: original})
	}
}

// nameNotes says which field of the record has the part that the notes from first on are about.
func (d *decoder) nameNotes(first int, field string) {
	for i := first; i < len(d.notes); i++ {
		d.notes[i].Field = field
	}
}
