package otlpdecode

import (
	"fmt"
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

	// unknown is the gravest field of the present group or record that was ignored, and listed are those in Unknown.
	unknown ignoredField
	listed  []unknownField
	// doubt is reported if the request gives nothing at all.
	doubt Problem
}

// The fields that all signals have in common.
const (
	resourcesField = 1<<3 | sized
	headingField   = 1<<3 | sized
	membersField   = 2<<3 | sized
	schemaURLField = 3<<3 | sized
	// oldScopes is where early OTLP had its scopes. They count only if the others hold no record.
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
		if f.tag == remarkField && d.remarks != nil && d.remarks[f.word].line > 0 {
			whole.line = d.remarks[f.word].line
			d.endMembers(whole)
			whole = group{seen: d.seen()}
			continue
		}
		d.unknown = whole.unknown
		d.unexpected(&f, d.signal.request)
		if d.fault.Cause != "" {
			d.report(d.takeFault())
		}
		whole.unknown, d.unknown = d.unknown, ignoredField{}
	}
	d.endGroup(&f, d.signal.request)
	d.endMembers(whole)
	if d.seen() == 0 && d.doubt.Cause != "" {
		d.report(d.doubt)
	}
	if d.seen() == 0 { // they say why a download is empty
		d.Problems, d.Warnings = d.Warnings, nil
	}
}

func (d *decoder) resourceGroup(wire string) {
	d.spend(groupCost)
	resource := d.sink.NewResource()
	hasOldScopes := false
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case headingField:
			d.resource(resource, f.text)
		case membersField:
		case schemaURLField:
			resource.SchemaURL = f.text
		case oldScopesField:
			hasOldScopes = true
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

	takesOld := hasOldScopes && d.takesOldScopes(wire)
	d.sink.BeginResource(resource)
	f = fields{rest: wire}
	for index := 0; d.failure == nil && f.next(); {
		if f.tag == membersField || takesOld && f.tag == oldScopesField {
			d.enter(1, index)
			d.scopeGroup(f.text)
			index++
		}
	}
	d.sink.EndResource()
	d.endMembers(g)
}

// takesOldScopes is false if the new ones hold records. OTLP had senders write both for a time, one a copy of the other.
func (d *decoder) takesOldScopes(wire string) bool {
	records, early := d.signal.countScopes(wire)
	if records == 0 {
		return true
	}
	if early > 0 && early != records {
		d.Rejected += early
		d.report(d.problem(0, fmt.Sprintf("it has %s, and other records under the early name of that list", d.signal.names[1])))
	}
	return false
}

func (d *decoder) scopeGroup(wire string) {
	d.spend(groupCost)
	scope := d.sink.NewScope()
	f := fields{rest: wire}
	for f.next() {
		switch f.tag {
		case headingField:
			d.scope(scope, f.text)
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
	// line is where it starts, if it is one of several requests in a body.
	line int
}

func (d *decoder) beginMembers(attributes *record.Values) group {
	g := group{unknown: d.unknown, depth: d.depth, seen: d.seen()}
	g.fault = d.endHeading(attributes)
	return g
}

// endMembers reports a field that is not known, if the group's records may have been in it.
func (d *decoder) endMembers(g group) {
	if g.unknown.risk == hasRecords || g.unknown.risk == mayHaveRecords && d.seen() == g.seen {
		d.depth = g.depth
		problem := d.problem(g.unknown.offset, g.unknown.String())
		if g.line > 0 {
			problem.Path = fmt.Sprintf("line %d", g.line)
		}
		d.report(problem)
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
		if d.ForPdata { // it keeps their text
			d.spend(int64(len(attributes.List[len(attributes.List)-1].Text)))
		}
		d.Mended++
	}
	if d.ForPdata { // the row builder lists them again
		d.spend(numberCost * d.values)
	} else { // their list is reused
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

// endRecord is end for a span, a log record or a point.
func (d *decoder) endRecord(f *fields, wire string, message protoreflect.MessageDescriptor) {
	d.end(f, message)
	if d.unknown.in != "" && d.knowsNothingOf(wire, message) {
		d.reject(d.unknown.offset, "none of its fields is known: %s", d.unknown.unknownField)
	}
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
		d.ignore(ignoredField{unknownField{in: message.Name(), number: f.number()}, 0, riskIn(message)})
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
