package sqlguard

import (
	"bytes"
	"encoding/json"
	"strings"
)

// node is an object in the tree from DuckDB's json_serialize_sql.
type node map[string]any

func parseTree(serialized []byte) (node, error) {
	decoder := json.NewDecoder(bytes.NewReader(serialized))
	decoder.UseNumber() // parts of the tree go back to DuckDB
	var tree node
	err := decoder.Decode(&tree)
	return tree, err
}

func (n node) has(key string) bool { return n[key] != nil }

func (n node) text(key string) string {
	s, _ := n[key].(string)
	return s
}

func (n node) child(key string) node {
	object, _ := n[key].(map[string]any)
	return object
}

func (n node) children(key string) []node {
	items, _ := n[key].([]any)
	nodes := make([]node, len(items))
	for i, item := range items {
		nodes[i], _ = item.(map[string]any)
	}
	return nodes
}

// names returns a list of identifiers, folded.
func (n node) names(key string) []string {
	items, _ := n[key].([]any)
	names := make([]string, len(items))
	for i, item := range items {
		name, _ := item.(string)
		names[i] = fold(name)
	}
	return names
}

// qualifiedName is the folded parts of the name of a table or a function.
func (n node) qualifiedName() []string { return n.child("qualified_name").names("path") }

// fold lowers ASCII only, as DuckDB does. Unicode folding would let two names
// that DuckDB tells apart look the same here.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
