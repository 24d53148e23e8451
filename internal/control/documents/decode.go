package documents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.yaml.in/yaml/v3"
)

// These bound what YAML's aliases can expand to.
const (
	maxSpecBytes = 1 << 20
	maxDepth     = 32
)

var environmentReference = regexp.MustCompile(`\$\{env:([^}]*)\}`)

// decoder turns nodes into the values of JSON. The API's schema guides it, so `title: 2024` is text, as its author meant.
type decoder struct {
	registry huma.Registry
	// lines has the line of each path.
	lines map[string]int
	size  int
	// fromEnvironment has what each reference stood for. It is nil where they stay as they are.
	fromEnvironment map[string]string
}

// decode reads a spec. It also returns place, which gives its line to a Mistake that a later check finds in that spec.
func decode[T any](n *yaml.Node, environment bool) (spec T, place func(error) error, err error) {
	d := decoder{registry: huma.NewMapRegistry("#/", huma.DefaultSchemaNamer), lines: map[string]int{"": n.Line}}
	if environment {
		d.fromEnvironment = map[string]string{}
	}
	schema := d.registry.Schema(reflect.TypeFor[T](), true, "")
	value, err := d.value(n, schema, "", 0)
	if err != nil {
		return spec, d.place, err
	}
	var result huma.ValidateResult
	huma.Validate(d.registry, schema, huma.NewPathBuffer(nil, 0), huma.ModeWriteToServer, value, &result)
	if detail, found := errors.AsType[*huma.ErrorDetail](errors.Join(result.Errors...)); found {
		return spec, d.place, d.place(At(detail.Location, "%s", detail.Message))
	}
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	return spec, d.place, d.place(err)
}

// place gives an error the line of its path, or of the nearest that the file has, and takes secrets out of it.
func (d *decoder) place(err error) error {
	if err == nil {
		return nil
	}
	path := ""
	if mistake, found := errors.AsType[*Mistake](err); found {
		path = mistake.Path
	}
	for path != "" && d.lines[path] == 0 {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	cause := err.Error()
	for reference, value := range d.fromEnvironment {
		quoted := fmt.Sprintf("%q", value)
		cause = strings.NewReplacer(value, reference, quoted[1:len(quoted)-1], reference).Replace(cause)
	}
	return atLine(d.lines[path], "%s", cause)
}

func (d *decoder) value(n *yaml.Node, schema *huma.Schema, path string, depth int) (any, error) {
	d.size += 1 + len(cmp.Or(n.Alias, n).Value)
	if d.size > maxSpecBytes || depth > maxDepth {
		return nil, atLine(n.Line, "the document is too large, or nested too deeply")
	}
	schema = cmp.Or(schema, &huma.Schema{})
	if schema.Ref != "" {
		schema = d.registry.SchemaFromRef(schema.Ref)
	}
	n = cmp.Or(n.Alias, n)
	switch {
	case n.Kind == yaml.MappingNode:
		return d.object(n, schema, path, depth)
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			at := fmt.Sprintf("%s[%d]", path, i)
			d.lines[at] = item.Line
			var err error
			if list[i], err = d.value(item, schema.Items, at, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case isNull(n):
		return nil, nil
	case schema.Type == huma.TypeString || n.ShortTag() == "!!str":
		return d.expand(n)
	}
	var scalar any
	err := n.Decode(&scalar)
	number, _ := scalar.(float64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil, d.place(At(path, "%q is not a value that JSON has", n.Value))
	}
	return scalar, nil
}

func (d *decoder) object(n *yaml.Node, schema *huma.Schema, path string, depth int) (any, error) {
	members, err := membersOf(n, depth)
	if err != nil {
		return nil, err
	}
	object := map[string]any{}
	for _, m := range members {
		name := m.name.Value
		at := strings.TrimPrefix(path+"."+name, ".")
		d.lines[at] = m.name.Line
		property := schema.Properties[name]
		if property == nil && schema.AdditionalProperties == false {
			return nil, d.place(At(at, "there is no such field; here there are %s", strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", ")))
		}
		values, _ := schema.AdditionalProperties.(*huma.Schema)
		value, err := d.value(m.value, cmp.Or(property, values), at, depth+1)
		if err != nil {
			return nil, err
		}
		if value != nil {
			object[name] = value
		}
	}
	return object, nil
}

// expand returns a scalar's text, with each ${env:NAME} replaced if that is allowed.
func (d *decoder) expand(n *yaml.Node) (string, error) {
	if d.fromEnvironment == nil {
		return n.Value, nil
	}
	var unset error
	text := environmentReference.ReplaceAllStringFunc(n.Value, func(reference string) string {
		name := environmentReference.FindStringSubmatch(reference)[1]
		// A secret that was made from a file often ends with its line break.
		value := strings.TrimRight(os.Getenv(name), "\r\n")
		if value == "" {
			unset = atLine(n.Line, "the environment variable %q is not set", name)
		} else {
			d.fromEnvironment[reference] = value
		}
		return value
	})
	return text, unset
}

type member struct{ name, value *yaml.Node }

// membersOf lists a mapping's own members, and then those that it inherits with <<.
func membersOf(n *yaml.Node, depth int) ([]member, error) {
	n = cmp.Or(n.Alias, n)
	if n.Kind != yaml.MappingNode || depth > maxDepth {
		return nil, atLine(n.Line, "fields are expected here, as in `name: value`")
	}
	var members, inherited []member
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		m := member{pair[0], pair[1]}
		if first, repeated := lines[m.name.Value]; repeated {
			return nil, atLine(m.name.Line, "%q is also set at line %d; between two documents, put a line of ---", m.name.Value, first)
		}
		lines[m.name.Value] = m.name.Line
		if m.name.ShortTag() != "!!merge" {
			members = append(members, m)
			continue
		}
		var err error
		inherited, err = membersOf(m.value, depth+1)
		if err != nil {
			return nil, err
		}
	}
	isOverridden := func(m member) bool { return lines[m.name.Value] > 0 }
	return append(members, slices.DeleteFunc(inherited, isOverridden)...), nil
}
