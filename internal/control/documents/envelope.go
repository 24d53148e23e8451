package documents

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// envelope is what a file says around a spec.
type envelope struct {
	key
	line int
	spec *yaml.Node
}

// readEnvelope fills in all that it can even if it fails, so that the mistake can be shown to the right tenant.
func readEnvelope(n *yaml.Node) (envelope, error) {
	e := envelope{line: n.Line}
	members, err := membersOf(n, 0)
	if slices.ContainsFunc(members, func(m member) bool { return m.name.Value == "schemaVersion" }) {
		return e, atLine(n.Line, "this is a Grafana dashboard, which Tarn does not read; its PromQL works in Tarn's panels")
	}
	texts := map[string]*string{"kind": &e.kind, "id": &e.id, "tenant": &e.tenant}
	for _, m := range members {
		name := m.name.Value
		value := cmp.Or(m.value.Alias, m.value)
		switch {
		case isNull(value):
		case name == "spec":
			e.spec = value
		case texts[name] != nil && value.Kind == yaml.ScalarNode:
			*texts[name] = value.Value
		case texts[name] != nil:
			err = cmp.Or(err, atLine(m.name.Line, "%s must be text", name))
		case !slices.Contains([]string{"version", "source", "file", "updated", "updated_by", "problem"}, name): // an export has these
			err = cmp.Or(err, atLine(m.name.Line, "there is no field %q here; a document has kind, id and tenant, and all else goes under spec", name))
		}
	}
	switch {
	case err != nil:
	case e.kind == "":
		err = atLine(n.Line, "kind is missing, as in `kind: dashboard`")
	case e.spec == nil:
		err = atLine(n.Line, "spec is missing")
	case e.id != "" && checkID(e.id) != nil:
		err = atLine(n.Line, "%v", checkID(e.id))
	}
	return e, err
}
