package otlpdecode

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tarnhq/tarn/internal/otlp/record"
)

// Jaeger's JSON is rewritten as OTLP by undoing OpenTelemetry's mapping to Jaeger. The Collector's translator is not used:
// it renames tags, guesses a status from HTTP codes, and orders resources at random, which would hide a repeat.

var (
	jsonResource = jsonMessageOf(resourceType)
	jsonScope    = jsonMessageOf(scopeType)
	jsonSpan     = jsonMessageOf(spanType)
	jsonEvent    = jsonMessageOf(eventType)
	jsonLink     = jsonMessageOf(linkType)
	jsonStatus   = jsonMessageOf(statusType)

	jaegerSpanKeys = []string{
		"traceID", "spanID", "parentSpanID", "flags", "operationName", "references", "startTime", "duration", "tags", "logs", "processID", "process", "warnings",
	}
	jaegerKinds    = map[string]uint64{"internal": 1, "server": 2, "client": 3, "producer": 4, "consumer": 5}
	jaegerStatuses = map[string]uint64{"OK": 1, "ERROR": statusError}
	jaegerTypes    = map[string]string{"string": "string_value", "bool": "bool_value", "int64": "int_value", "float64": "double_value", "binary": "bytes_value"}
)

const (
	resourcesNumber = protowire.Number(resourcesField >> 3)
	headingNumber   = protowire.Number(headingField >> 3)
	membersNumber   = protowire.Number(membersField >> 3)

	statusError = 2
	// warningsKey is where Jaeger's own OTLP has a span's warnings.
	warningsKey = "@jaeger@warnings"
)

// jaegerTrace writes a resource for each process that has spans.
func (t *transcoder) jaegerTrace(object jsonValue) {
	trace := t.pick(object, "spans", "processes", "warnings")
	if !trace["spans"].present() {
		t.remark(remark{offset: object.start.at, rejection: fmt.Sprintf("a trace from Jaeger must have spans, and is `%s`", excerpt(object.text()))})
		return
	}
	t.passOnWarnings(trace["warnings"])
	processes := map[string]jsonValue{}
	for id, process := range t.members(trace["processes"]) {
		t.spend(valueCost)
		processes[id] = process
	}

	var used []jsonValue
	spansOf := map[int][]jsonValue{} // by the offset of their process
	for span := range t.elements(trace["spans"]) {
		t.spend(groupCost)
		own := t.pick(span, "process", "processID")
		process := cmp.Or(own["process"], processes[own["processID"].text()])
		if spansOf[process.start.at] == nil {
			used = append(used, process)
		}
		spansOf[process.start.at] = append(spansOf[process.start.at], span)
	}
	for _, process := range used {
		group := t.begin(resourcesNumber)
		t.jaegerProcess(process)
		for _, span := range spansOf[process.start.at] {
			t.jaegerScope(span)
		}
		t.end(group)
	}
}

func (t *transcoder) jaegerProcess(object jsonValue) {
	process := t.pick(object, "serviceName", "tags")
	service := jaegerTag{key: "service.name", kind: "string", value: process["serviceName"]}
	named := service.value.text() != ""
	start := t.begin(headingNumber)
	if named {
		t.jaegerAttribute(jsonResource, service)
	}
	for tag := range t.jaegerTags(process["tags"]) {
		if tag.key != service.key || !named {
			t.jaegerAttribute(jsonResource, tag)
		}
	}
	t.end(start)
}

// jaegerScope writes a span in a scope of its own, since its tags name that.
func (t *transcoder) jaegerScope(span jsonValue) {
	group := t.begin(membersNumber)
	start := t.begin(membersNumber)
	name, version := t.jaegerSpan(span)
	t.end(start)

	start = t.begin(headingNumber)
	t.set(jsonScope.fields["name"], name)
	t.set(jsonScope.fields["version"], version)
	t.end(start)
	t.end(group)
}

func (t *transcoder) jaegerSpan(object jsonValue) (scopeName, scopeVersion jsonValue) {
	span := map[string]jsonValue{}
	for key, member := range t.members(object) {
		if slices.Contains(jaegerSpanKeys, key) {
			span[key] = member
		} else {
			t.remark(remark{offset: member.start.at, unknown: key, in: "Jaeger span"})
		}
	}
	if !span["traceID"].present() || !span["spanID"].present() {
		t.remark(remark{offset: object.start.at, rejection: fmt.Sprintf("a span from Jaeger must have a traceID and a spanID, and is `%s`", excerpt(object.text()))})
		return jsonValue{}, jsonValue{}
	}
	trace := t.jaegerID(jsonSpan.fields["trace_id"], span["traceID"])
	t.jaegerID(jsonSpan.fields["span_id"], span["spanID"])
	t.set(jsonSpan.fields["name"], span["operationName"])

	start := t.jaegerTime(jsonSpan.fields["start_time_unix_nano"], 0, span["startTime"])
	t.jaegerTime(jsonSpan.fields["end_time_unix_nano"], start, span["duration"])
	const sampled = 1 // the only flag that OTLP shares
	flags, _ := strconv.ParseUint(span["flags"].text(), 10, 32)
	t.whole(jsonSpan.fields["flags"], flags&sampled)

	t.jaegerReferences(trace, span["parentSpanID"], span["references"])
	for log := range t.elements(span["logs"]) {
		t.jaegerLog(log)
	}
	if warnings := span["warnings"]; warnings.present() && !warnings.start.atEmpty('[') {
		t.jaegerAttribute(jsonSpan, jaegerTag{key: warningsKey, value: warnings})
	}
	return t.jaegerSpanTags(span["tags"])
}

// jaegerSpanTags writes the tags that stand for fields as those, and the others as attributes.
func (t *transcoder) jaegerSpanTags(tags jsonValue) (scopeName, scopeVersion jsonValue) {
	var code uint64
	var description jsonValue
	for tag := range t.jaegerTags(tags) {
		text := tag.value.text()
		switch {
		case tag.key == "span.kind" && jaegerKinds[strings.ToLower(text)] != 0:
			t.whole(jsonSpan.fields["kind"], jaegerKinds[strings.ToLower(text)])
		case tag.key == "error" && strings.EqualFold(text, "true"):
			code = statusError
		case tag.key == "otel.status_code" && jaegerStatuses[strings.ToUpper(text)] != 0:
			code = max(code, jaegerStatuses[strings.ToUpper(text)])
		case tag.key == "otel.status_description":
			description = tag.value
		case tag.key == "w3c.tracestate":
			t.set(jsonSpan.fields["trace_state"], tag.value)
		case tag.key == "otel.scope.name" || tag.key == "otel.library.name":
			scopeName = tag.value
		case tag.key == "otel.scope.version" || tag.key == "otel.library.version":
			scopeVersion = tag.value
		default:
			t.jaegerAttribute(jsonSpan, tag)
		}
	}
	status := t.begin(jsonSpan.fields["status"].number)
	t.whole(jsonStatus.fields["code"], code)
	t.set(jsonStatus.fields["message"], description)
	t.end(status)
	return scopeName, scopeVersion
}

// jaegerReferences chooses the parent as Jaeger does: the first CHILD_OF in the span's own trace, or else the first
// other reference there. All but that CHILD_OF are links.
func (t *transcoder) jaegerReferences(trace record.TraceID, parent, references jsonValue) {
	var followed jsonValue
	hasChildOf := false
	for object := range t.elements(references) {
		reference := t.pick(object, "refType", "traceID", "spanID")
		isChildOf := reference["refType"].text() == "CHILD_OF"
		var other record.TraceID
		inTrace := !reference["traceID"].present() || parseID(other[:], reference["traceID"].text()) && other == trace
		if inTrace && isChildOf && !hasChildOf {
			parent, hasChildOf = reference["spanID"], true
			continue
		}
		if inTrace {
			followed = cmp.Or(followed, reference["spanID"])
		}
		link := t.begin(jsonSpan.fields["links"].number)
		t.jaegerID(jsonLink.fields["trace_id"], reference["traceID"])
		t.jaegerID(jsonLink.fields["span_id"], reference["spanID"])
		if isChildOf { // a link that does not say is a FOLLOWS_FROM
			t.jaegerAttribute(jsonLink, jaegerTag{key: "opentracing.ref_type", value: jsonValue{lexer{text: `"child_of"`}}})
		}
		t.end(link)
	}
	t.jaegerID(jsonSpan.fields["parent_span_id"], cmp.Or(parent, followed))
}

func (t *transcoder) jaegerLog(object jsonValue) {
	log := t.pick(object, "timestamp", "fields", "name") // Grafana adds the name
	start := t.begin(jsonSpan.fields["events"].number)
	t.jaegerTime(jsonEvent.fields["time_unix_nano"], 0, log["timestamp"])
	name := log["name"]
	named := name.text() != ""
	for tag := range t.jaegerTags(log["fields"]) {
		if tag.key == "event" && tag.value.opening() == '"' && !named {
			name, named = tag.value, true
		} else {
			t.jaegerAttribute(jsonEvent, tag)
		}
	}
	t.set(jsonEvent.fields["name"], name)
	t.end(start)
}

// jaegerID notes no repair for missing leading zeros, since Jaeger writes ids so.
func (t *transcoder) jaegerID(field *jsonField, sent jsonValue) (id record.TraceID) {
	if parseID(id[:field.idBytes], sent.text()) {
		t.bytes(field.number, string(id[:field.idBytes]))
	} else {
		t.set(field, sent)
	}
	return id
}

// jaegerTime writes and returns the time that is some microseconds after another. Grafana saves them with a fraction.
func (t *transcoder) jaegerTime(field *jsonField, after uint64, sent jsonValue) (nanos uint64) {
	micros, err := strconv.ParseFloat(cmp.Or(sent.text(), "0"), 64) // exact for whole numbers until the year 2255
	usable := err == nil && micros >= 0 && micros < math.MaxInt64/1000
	if !usable {
		t.note(record.InvalidValue, field.name, sent.text())
		return 0
	}
	whole, fraction := math.Modf(micros)
	nanos = after + uint64(whole)*1000 + uint64(math.Round(fraction*1000))
	t.whole(field, nanos)
	return nanos
}

// jaegerTag is a tag of a span or a process, or a field of a log.
type jaegerTag struct {
	key, kind string
	value     jsonValue
}

func (t *transcoder) jaegerTags(list jsonValue) iter.Seq[jaegerTag] {
	return func(yield func(jaegerTag) bool) {
		for object := range t.elements(list) {
			tag := t.pick(object, "key", "type", "value")
			if !tag["key"].present() {
				t.note(record.InvalidValue, "attributes", object.text())
			} else if !yield(jaegerTag{tag["key"].text(), tag["type"].text(), tag["value"]}) {
				return
			}
		}
	}
}

// jaegerAttribute gives a value the type that JSON does, unless its tag names one.
func (t *transcoder) jaegerAttribute(of *jsonMessage, tag jaegerTag) {
	const keyField, valueField protowire.Number = 1, 2
	pair := t.begin(of.fields["attributes"].number)
	t.bytes(keyField, tag.key)
	value := t.begin(valueField)
	if typed := jsonAnyValue.fields[jaegerTypes[strings.ToLower(tag.kind)]]; typed != nil {
		t.set(typed, tag.value)
	} else if tag.value.present() {
		t.lexer = tag.value.start
		t.plain()
	}
	t.end(value)
	t.end(pair)
}
