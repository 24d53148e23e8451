package metrics

import (
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/tarnhq/tarn/internal/table/pdatarows"
)

// scopeLabel is the name of the instrumentation scope, as Prometheus's exporters spell it.
const scopeLabel = "otel_scope_name"

// The resource attributes that make job and instance.
const (
	serviceName      = "service.name"
	serviceNamespace = "service.namespace"
	serviceInstance  = "service.instance.id"
)

// labelNamer has the defaults of Prometheus's OTLP receiver.
var labelNamer = otlptranslator.LabelNamer{UnderscoreLabelSanitization: true, PreserveMultipleUnderscores: true} // the first is deprecated, but still the default there

func isDotted(name string) bool { return name != "" && !model.LegacyValidation.IsValidMetricName(name) }

// labelName translates a name that a query spells as it was sent. Any other stays.
func labelName(spelling string) string {
	if model.LegacyValidation.IsValidLabelName(spelling) {
		return spelling
	}
	if name, err := labelNamer.Build(spelling); err == nil {
		return name
	}
	return spelling
}

// textAttributes reads a stored object as Prometheus spells attribute values. They share memory with the text.
func textAttributes(object string) (attributes []labels.Label) {
	gjson.Parse(object).ForEach(func(key, stored gjson.Result) bool {
		text := stored.Str
		if stored.Type != gjson.String {
			value := pcommon.NewValueEmpty()
			pdatarows.RestoreValue(stored, value)
			text = value.AsString()
		}
		attributes = append(attributes, labels.Label{Name: key.Str, Value: text})
		return true
	})
	slices.SortFunc(attributes, func(a, b labels.Label) int { return strings.Compare(a.Name, b.Name) })
	return attributes
}

// valueOf looks a name up in attributes that are in order.
func valueOf(attributes []labels.Label, name string) string {
	i, found := slices.BinarySearchFunc(attributes, name, func(l labels.Label, name string) int { return strings.Compare(l.Name, name) })
	if !found {
		return ""
	}
	return attributes[i].Value
}

// target is what a resource gives to its series.
type target struct {
	job, instance string
	// isDerived says that the resource has no service.instance.id, so that a point's own instance stays.
	isDerived bool
	// attributes is all of them, and descriptive those other than the three that make job and instance.
	attributes, descriptive []labels.Label
	// translated is made from attributes when it is first needed.
	translated *labels.Labels
	// place is the derived instance without its process. It too is made when it is first needed.
	place *string
	// isListed says that a listing has taken its names.
	isListed bool
}

func targetOf(resource string) *target {
	t := &target{attributes: textAttributes(resource)}
	var name, namespace *string
	for _, attribute := range t.attributes {
		switch attribute.Name {
		case serviceName:
			name = &attribute.Value
		case serviceNamespace:
			namespace = &attribute.Value
		case serviceInstance:
			t.instance = attribute.Value
		default:
			t.descriptive = append(t.descriptive, attribute)
		}
	}
	if name != nil && namespace != nil {
		t.job = *namespace + "/" + *name
	} else if name != nil {
		t.job = *name
	}
	if t.instance == "" {
		t.instance, t.isDerived = deriveInstance(t.descriptive), true
	}
	return t
}

// translate makes labels of attributes. Keys that collide join their values.
func translate(attributes []labels.Label) *labels.Builder {
	b := labels.NewBuilder(labels.EmptyLabels())
	for _, attribute := range attributes {
		name, err := labelNamer.Build(attribute.Name)
		if err != nil {
			name = "key" + strings.Repeat("_", 1+len(attribute.Name)) // Prometheus would drop the metric for a key such as "" or "."
		}
		if name == model.MetricNameLabel {
			continue
		}
		if earlier := b.Get(name); earlier != "" {
			attribute.Value = earlier + ";" + attribute.Value
		}
		b.Set(name, attribute.Value)
	}
	return b
}

// labels translates attributes, and adds job and instance.
func (t *target) labels(attributes []labels.Label) *labels.Builder {
	b := translate(attributes)
	if t.job != "" {
		b.Set(model.JobLabel, t.job)
	}
	if t.instance != "" && (!t.isDerived || b.Get(model.InstanceLabel) == "") {
		b.Set(model.InstanceLabel, t.instance)
	}
	return b
}

// resourceLabels is every attribute of the resource.
func (t *target) resourceLabels() labels.Labels {
	if t.translated == nil {
		t.translated = new(translate(t.attributes).Labels())
	}
	return *t.translated
}

// inheritance is the labels that a series has when a query names them, unless it has its own.
type inheritance struct {
	origin *target
	scope  string
}

func (i inheritance) get(name string) string {
	switch {
	case isBoundLabel(name) || name == model.MetricNameLabel:
		return ""
	case name == scopeLabel && i.scope != "":
		return i.scope
	default:
		return i.origin.resourceLabels().Get(name)
	}
}

func isBoundLabel(name string) bool { return name == model.BucketLabel || name == model.QuantileLabel }

func (i inheritance) promote(own labels.Labels, promoted names) labels.Labels {
	var b *labels.Builder
	for _, name := range promoted {
		plain := strings.TrimPrefix(name, carriedPrefix)
		if own.Has(plain) {
			continue
		}
		if value := i.get(plain); value != "" {
			if b == nil {
				b = labels.NewBuilder(own)
			}
			b.Set(name, value)
		}
	}
	if b == nil {
		return own
	}
	return b.Labels()
}
