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

const targetInfo = "target_info"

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
	// descriptive is the other attributes.
	descriptive []labels.Label
}

func targetOf(resource string) *target {
	t := &target{}
	var name, namespace *string
	for _, attribute := range textAttributes(resource) {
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
	return t
}

// labels translates attributes, and adds job and instance. Keys that collide join their values.
func (t *target) labels(attributes []labels.Label) *labels.Builder {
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
	if t.job != "" {
		b.Set(model.JobLabel, t.job)
	}
	if t.instance != "" {
		b.Set(model.InstanceLabel, t.instance)
	}
	return b
}

// info is the labels of the target's target_info, if it has one.
func (t *target) info() (labels.Labels, bool) {
	set := t.labels(t.descriptive).Set(model.MetricNameLabel, targetInfo).Labels()
	return set, len(t.descriptive) > 0 && (set.Has(model.JobLabel) || set.Has(model.InstanceLabel))
}
