package documents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
)

// Collection is the documents of one kind. Except for All, its methods act in the tenant of the context's caller,
// whose permission they do not check. They return secrets decrypted, unless the entry has a Problem.
type Collection[T any] struct {
	store *Store
	kind  Kind[T]
}

// Register adds a kind, and loads its files. An extension calls it when it starts.
func Register[T any](s *Store, kind Kind[T]) (*Collection[T], error) {
	c := &Collection[T]{s, kind}
	if _, taken := s.kinds.LoadOrStore(kind.Name, c); taken {
		return nil, fmt.Errorf("two extensions keep documents of the kind %s", kind.Name)
	}
	// A full disk must not prevent a start, and WatchFiles reports it.
	_ = s.LoadFiles(context.Background())
	return c, nil
}

func (c *Collection[T]) key(ctx context.Context, id string) key {
	return key{c.kind.Name, access.TenantOf(ctx), id}
}

func (c *Collection[T]) entry(r row) (Entry[T], error) {
	e := Entry[T]{Kind: r.kind, ID: r.id, Tenant: r.tenant, Version: r.version, Source: FromAPI, File: r.file, Updated: r.updated, UpdatedBy: r.updatedBy}
	if r.file != "" {
		e.Source = FromFile
	}
	spec, err := c.store.whole(r)
	if err != nil {
		spec = r.spec
		e.Problem = err.Error()
	}
	if err := json.Unmarshal([]byte(spec), &e.Spec); err != nil {
		return e, errs.Damaged.Errorf("reading %s: %w", r.key, err)
	}
	return e, nil
}

func (c *Collection[T]) collect(ctx context.Context, query string, args ...any) ([]Entry[T], error) {
	rows, err := store.Collect(ctx, c.store.db, (*row).targets, query, args...)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry[T], len(rows))
	for i, r := range rows {
		entries[i], err = c.entry(r)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (c *Collection[T]) builtIn(ctx context.Context) map[string]Entry[T] {
	entries := map[string]Entry[T]{}
	if c.kind.BuiltIn != nil {
		for id, spec := range c.kind.BuiltIn(ctx) {
			entries[id] = Entry[T]{Kind: c.kind.Name, ID: id, Tenant: access.TenantOf(ctx), Version: 1, Source: BuiltIn, Spec: spec}
		}
	}
	return entries
}

// reserved is every built-in document of the tenant, with those that the caller does not see.
// A document saved under one of their ids would hide the built-in one from those who do see it.
func (c *Collection[T]) reserved(ctx context.Context) map[string]Entry[T] {
	return c.builtIn(access.With(ctx, localIn(access.TenantOf(ctx))))
}

func localIn(tenant string) access.Caller {
	caller := access.Local()
	caller.Tenant = tenant
	return caller
}

// List returns the tenant's documents, by id.
func (c *Collection[T]) List(ctx context.Context) ([]Entry[T], error) {
	entries, err := c.collect(ctx, selectCurrent+" WHERE kind = $1 AND tenant = $2", c.kind.Name, access.TenantOf(ctx))
	if err != nil {
		return nil, err
	}
	builtIn := c.builtIn(ctx)
	for _, stored := range entries {
		delete(builtIn, stored.ID)
	}
	for _, entry := range builtIn {
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b Entry[T]) int { return cmp.Compare(a.ID, b.ID) })
	return entries, nil
}

// All is List for each tenant in turn, as access.Local sees it. It is for background work.
func (c *Collection[T]) All(ctx context.Context) (all []Entry[T], err error) {
	for _, tenant := range c.store.tenants() {
		entries, err := c.List(access.With(ctx, localIn(tenant)))
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// Get returns the current version.
func (c *Collection[T]) Get(ctx context.Context, id string) (Entry[T], error) {
	r, err := read(ctx, c.store.db, c.key(ctx, id))
	if err != nil {
		return Entry[T]{}, err
	}
	if r.version > 0 {
		return c.entry(r)
	}
	if entry, found := c.builtIn(ctx)[id]; found {
		return entry, nil
	}
	return Entry[T]{}, c.notFound(id)
}

func (c *Collection[T]) notFound(id string) error {
	return errs.NotFound.Errorf("there is no %s %q", c.kind.Name, id)
}

// Versions returns the latest versions without their secrets, newest first.
func (c *Collection[T]) Versions(ctx context.Context, id string) ([]Entry[T], error) {
	entries, err := c.collect(ctx, selectVersions+byKey+" ORDER BY version DESC", c.kind.Name, access.TenantOf(ctx), id)
	if err != nil || len(entries) > 0 {
		return entries, err
	}
	if entry, found := c.builtIn(ctx)[id]; found {
		return []Entry[T]{entry}, nil
	}
	return nil, c.notFound(id)
}

func (k Kind[T]) encode(spec *T) (encoded, error) {
	if err := k.Check(spec); err != nil {
		return encoded{}, err
	}
	whole, err := json.Marshal(spec)
	if err != nil || k.WithoutSecrets == nil {
		return encoded{string(whole), string(whole)}, err
	}
	history, err := json.Marshal(k.WithoutSecrets(*spec))
	return encoded{string(whole), string(history)}, err
}

// Put saves the version after the expected one, which is 0 for a new document.
func (c *Collection[T]) Put(ctx context.Context, id string, expected int64, spec T) (Entry[T], error) {
	if err := checkID(id); err != nil {
		return Entry[T]{}, err
	}
	return c.save(ctx, spec, func(tx store.Tx) (row, error) {
		current, err := c.readToChange(ctx, tx, id)
		if err == nil && current.version != expected {
			err = conflict(current)
		}
		return current, err
	})
}

// Create saves a new document under a free id that is made from its title.
func (c *Collection[T]) Create(ctx context.Context, spec T) (Entry[T], error) {
	return c.save(ctx, spec, func(tx store.Tx) (row, error) { return c.unusedID(ctx, tx, slug(c.kind.Title(spec))) })
}

// unusedID returns the empty row of an id that is not in use: the wanted one, or that with a number.
func (c *Collection[T]) unusedID(ctx context.Context, tx store.Tx, wanted string) (row, error) {
	wanted = cmp.Or(wanted, c.kind.Name)
	reserved := c.reserved(ctx)
	id := wanted
	for n := 2; ; n++ {
		current, err := read(ctx, tx, c.key(ctx, id))
		if err != nil {
			return row{}, err
		}
		_, isBuiltIn := reserved[id]
		if current.version == 0 && !isBuiltIn {
			return current, nil
		}
		id = slug(wanted) + "-" + strconv.Itoa(n)
	}
}

func (c *Collection[T]) save(ctx context.Context, spec T, find func(store.Tx) (row, error)) (Entry[T], error) {
	next, err := c.kind.encode(&spec)
	if err != nil {
		return Entry[T]{}, errs.BadInput.Errorf("%v", err)
	}
	var saved row
	err = c.store.db.Change(ctx, func(tx store.Tx) error {
		current, err := find(tx)
		if err != nil {
			return err
		}
		saved, err = c.store.write(ctx, tx, current, "", next)
		return err
	})
	if err != nil {
		return Entry[T]{}, err
	}
	return c.entry(saved)
}

// Delete removes a document with its history. An expected version of 0 stands for any.
func (c *Collection[T]) Delete(ctx context.Context, id string, expected int64) error {
	return c.store.db.Change(ctx, func(tx store.Tx) error {
		current, err := c.readToChange(ctx, tx, id)
		switch {
		case err != nil:
			return err
		case current.version == 0:
			return c.notFound(id)
		case expected != 0 && expected != current.version:
			return conflict(current)
		default:
			return remove(ctx, tx, current)
		}
	})
}

// readToChange reads the current version, and refuses a document that the API may not change.
func (c *Collection[T]) readToChange(ctx context.Context, tx store.Tx, id string) (row, error) {
	current, err := read(ctx, tx, c.key(ctx, id))
	if err != nil {
		return current, err
	}
	if current.file != "" {
		return current, errs.Conflict.Errorf("%s comes from the file %s; change that, or save a copy under another id", current.key, current.file)
	}
	if _, found := c.reserved(ctx)[id]; found && current.version == 0 {
		return current, errs.Conflict.Errorf("%s is built in; save a copy under another id", current.key)
	}
	return current, nil
}
