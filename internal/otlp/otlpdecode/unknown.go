package otlpdecode

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// OTLP has a receiver ignore the fields that it does not know. The sender is still told if its records were in one.

// unknownField has a name in JSON, and a number in protobuf.
type unknownField struct {
	in     protoreflect.Name
	name   string
	number protoreflect.FieldNumber
}

func (u unknownField) String() string {
	if u.number != 0 {
		return fmt.Sprintf("a %s has no field %d", u.in, u.number)
	}
	return fmt.Sprintf("a %s has no field \"%s\"", u.in, excerpt(u.name))
}

type ignoredField struct {
	unknownField
	offset int
	risk   risk
}

// risk is what ignoring a field may lose.
type risk uint8

const (
	hasNoRecords risk = iota
	// mayHaveRecords is reported if its group gives none.
	mayHaveRecords
	// hasRecords is one of OTLP's own lists, misspelled or in the wrong place.
	hasRecords
)

func (d *decoder) ignore(field ignoredField) {
	if field.risk >= d.unknown.risk {
		d.unknown = field
	}
	if len(d.listed) < maxProblems && !slices.Contains(d.listed, field.unknownField) {
		d.listed = append(d.listed, field.unknownField)
		d.Unknown = append(d.Unknown, d.problem(field.offset, field.String()))
	}
}

// riskIn is that of an unknown field of protobuf, which has no brace to misplace.
func riskIn(message protoreflect.MessageDescriptor) risk {
	if jsonMessages[message.FullName()].isGroup {
		return mayHaveRecords
	}
	return hasNoRecords
}

// riskOf is that of an unknown member of JSON, whose value comes next.
func (l *lexer) riskOf(key string) risk {
	opening := l.peek()
	switch {
	case opening != '[' && opening != '{', l.atEmpty(opening):
		return hasNoRecords
	case opening == '[' && namesRecords(key):
		return hasRecords
	default:
		return mayHaveRecords
	}
}

func namesRecords(key string) bool {
	switch strings.ToLower(strings.ReplaceAll(key, "_", "")) {
	case "resourcespans", "resourcelogs", "resourcemetrics", "scopespans", "scopelogs", "scopemetrics", "spans", "logrecords", "metrics", "datapoints":
		return true
	default:
		return false
	}
}

func (d *decoder) knowsNothingOf(wire string, message protoreflect.MessageDescriptor) bool {
	for f := (fields{rest: wire}); f.next(); {
		isNoted := f.tag == remarkField && d.remarks != nil && d.remarks[f.word].in == ""
		if isNoted || message.Fields().ByNumber(f.number()) != nil {
			return false
		}
	}
	return true
}
