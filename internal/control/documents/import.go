package documents

import (
	"context"

	"go.yaml.in/yaml/v3"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/secrets"
	"github.com/tarnhq/tarn/internal/control/store"
)

// IfTaken says what an import does with a document whose id is in use. By default it refuses.
type IfTaken string

// The other choices.
const (
	Replace  IfTaken = "replace"
	KeepBoth IfTaken = "keep_both"
)

type imported[T any] struct {
	id    string
	value T
	encoded
}

// Import saves all the documents of a file, or none, in the caller's tenant, whichever they name.
func (c *Collection[T]) Import(ctx context.Context, content []byte, ifTaken IfTaken) ([]Entry[T], error) {
	all, err := c.kind.readImport(content)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry[T], len(all))
	return entries, c.store.db.Change(ctx, func(tx store.Tx) error {
		for i, next := range all {
			current, err := c.placeFor(ctx, tx, next, ifTaken)
			if err != nil {
				return err
			}
			saved, err := c.store.write(ctx, tx, current, "", next.encoded)
			if err != nil {
				return err
			}
			entries[i], err = c.entry(saved)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Read checks the documents of a file that is built in, and returns them by id.
func (k Kind[T]) Read(content []byte) (map[string]T, error) {
	all, err := k.readImport(content)
	specs := map[string]T{}
	for _, one := range all {
		specs[one.id] = one.value
	}
	return specs, err
}

func (k Kind[T]) readImport(content []byte) (all []imported[T], err error) {
	nodes, err := parse(content)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, atLine(1, "the file holds no %s", k.Name)
	}
	lines := map[string]int{}
	for _, n := range nodes {
		e, err := readEnvelope(n)
		switch {
		case err != nil:
			return nil, err
		case e.kind != k.Name:
			return nil, atLine(e.line, "the kind is %q, not %s", e.kind, k.Name)
		case e.id != "" && lines[e.id] > 0:
			return nil, atLine(e.line, "%s is also at line %d", e.key, lines[e.id])
		}
		spec, next, err := k.readSpec(e.spec, false)
		if err != nil {
			return nil, err
		}
		lines[e.id] = e.line
		all = append(all, imported[T]{e.id, spec, next})
	}
	return all, nil
}

// placeFor returns the row that an imported document is to follow, which is empty for a new id.
func (c *Collection[T]) placeFor(ctx context.Context, tx store.Tx, next imported[T], ifTaken IfTaken) (row, error) {
	switch {
	case next.id == "":
		return c.unusedID(ctx, tx, slug(c.kind.Title(next.value)))
	case ifTaken == KeepBoth:
		return c.unusedID(ctx, tx, next.id)
	}
	current, err := c.readToChange(ctx, tx, next.id)
	if err == nil && current.version > 0 && ifTaken != Replace {
		err = errs.Conflict.Errorf("%s exists; choose to replace it, or to keep both", current.key)
	}
	return current, err
}

func (k Kind[T]) readSpec(n *yaml.Node, environment bool) (T, encoded, error) {
	spec, place, err := decode[T](n, environment)
	if err != nil {
		return spec, encoded{}, err
	}
	next, err := k.encode(&spec)
	return spec, next, place(err)
}

// readFileSpec alone expands ${env:NAME}. An import does not, or any editor could read the server's environment.
func (c *Collection[T]) readFileSpec(n *yaml.Node) (encoded, error) {
	_, next, err := c.kind.readSpec(n, c.kind.Environment)
	if err == nil && next.hasSecrets() && len(c.store.keys()) == 0 {
		return next, secrets.ErrNoKey // as this file's mistake, it holds up no other
	}
	return next, err
}
