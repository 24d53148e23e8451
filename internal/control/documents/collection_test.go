package documents_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/store"
)

type note struct {
	Title  string   `json:"title"`
	Secret string   `json:"secret,omitempty"`
	Size   int      `json:"size,omitempty"`
	Shape  string   `json:"shape,omitempty" enum:"round,flat"`
	Tags   []string `json:"tags,omitempty"`
}

var notes = documents.Kind[note]{
	Name: "note", Environment: true,
	Check: func(n *note) error {
		for i, tag := range n.Tags {
			if len(tag) > 5 {
				return documents.At("tags["+strconv.Itoa(i)+"]", "%q is too long", tag)
			}
		}
		return nil
	},
	Title:          func(n note) string { return n.Title },
	WithoutSecrets: func(n note) note { n.Secret = ""; return n },
	BuiltIn: func(ctx context.Context) map[string]note {
		if access.From(ctx).May(access.ViewAll) {
			return map[string]note{"global": {Title: "Global"}}
		}
		return nil
	},
}

type rig struct {
	db    *store.Store
	store *documents.Store
	*documents.Collection[note]
}

func open(t *testing.T, directory string) rig {
	db, err := store.Open(t.Context(), filepath.Join(directory, "control.sqlite"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	keys, err := documents.KeySource{Directory: directory}.Load(t.Context(), db)
	require.NoError(t, err)
	store := documents.NewStore(db, func() []string { return []string{"acme", "main"} }).WithKeys(keys)
	if _, err := os.Lstat(filepath.Join(directory, "files")); err == nil {
		store.WithFiles(filepath.Join(directory, "files"))
	}
	c, err := documents.Register(store, notes)
	require.NoError(t, err)
	return rig{db, store, c}
}

func as(name, tenant string) context.Context {
	return access.With(context.Background(), access.Caller{ID: name, Name: name, Tenant: tenant, Grants: access.Grants{tenant: access.Admin}})
}

var ann, bob, other = as("ann", "main"), as("bob", "main"), as("eve", "acme")

func refused(t *testing.T, err error, kind errs.Kind, part string) {
	t.Helper()
	require.ErrorContains(t, err, part)
	require.Equal(t, kind, errs.KindOf(err))
}

func (r rig) put(ctx context.Context, id string, expected int64, n note) error {
	_, err := r.Put(ctx, id, expected, n)
	return err
}

func (r rig) names(t *testing.T) (names []string) {
	all, err := r.All(t.Context())
	require.NoError(t, err)
	for _, e := range all {
		if e.Source != documents.BuiltIn {
			names = append(names, e.Tenant+"/"+e.ID+"="+e.Spec.Title)
		}
	}
	return names
}

func TestVersionsAndConflicts(t *testing.T) {
	r := open(t, t.TempDir())
	require.NoError(t, r.put(ann, "a", 0, note{Title: "1"}))
	require.NoError(t, r.put(bob, "a", 1, note{Title: "2"}))
	require.NoError(t, r.put(ann, "a", 2, note{Title: "2"}), "no change makes no version")
	refused(t, r.put(ann, "a", 1, note{Title: "3"}), errs.Conflict, "version 2, which bob saved at 20")
	refused(t, r.put(ann, "a", 0, note{Title: "3"}), errs.Conflict, "version 2")
	refused(t, r.Delete(ann, "a", 1), errs.Conflict, "version 2")
	refused(t, r.put(ann, "a/b", 0, note{}), errs.BadInput, "letters, digits")
	refused(t, r.put(ann, "b", 0, note{Tags: []string{"", "endless"}}), errs.BadInput, `tags[1]: "endless" is too long`)
	require.NoError(t, r.Delete(ann, "a", 2))
	refused(t, r.put(bob, "a", 2, note{Title: "3"}), errs.Conflict, "deleted")
	_, err := r.Versions(ann, "a")
	refused(t, err, errs.NotFound, `no note "a"`)

	log, err := r.db.AuditLog(ann, "main", "", 10)
	require.NoError(t, err)
	var lines []string
	for _, e := range log {
		lines = append(lines, e.Actor+" "+e.Action+" "+e.Target)
	}
	require.Equal(t, []string{"ann note.delete a", "bob note.change a", "ann note.create a"}, lines)
}

func TestHistoryIsBoundedAndHoldsNoSecret(t *testing.T) {
	r := open(t, t.TempDir())
	for version := range 52 {
		require.NoError(t, r.put(ann, "a", int64(version), note{Size: version, Secret: "hush"}))
	}
	versions, err := r.Versions(ann, "a")
	require.NoError(t, err)
	require.Len(t, versions, 50)
	require.Equal(t, note{Size: 51}, versions[0].Spec)
	current, err := r.Get(ann, "a")
	require.NoError(t, err)
	require.Equal(t, "hush", current.Spec.Secret)
}

func TestTenantsAndBuiltIns(t *testing.T) {
	r := open(t, t.TempDir())
	for _, title := range []string{"Größe / Test", "Größe / Test", "Global", "日本"} {
		_, err := r.Create(ann, note{Title: title})
		require.NoError(t, err)
	}
	require.NoError(t, r.put(other, "note", 0, note{Title: "theirs"}))
	require.Equal(t, []string{"acme/note=theirs", "main/global-2=Global", "main/gr-e-test=Größe / Test", "main/gr-e-test-2=Größe / Test", "main/note=日本"}, r.names(t))
	_, err := r.Get(other, "global-2")
	refused(t, err, errs.NotFound, "no note")
	refused(t, r.Delete(other, "global-2", 0), errs.NotFound, "no note")

	_, err = r.Get(ann, "global")
	refused(t, err, errs.NotFound, "no note")
	refused(t, r.put(ann, "global", 0, note{}), errs.Conflict, "built in")
	builtIn, err := r.Get(access.With(t.Context(), access.Local()), "global")
	require.NoError(t, err)
	require.Equal(t, documents.BuiltIn, builtIn.Source)
}

func TestOneOfManyWritersWins(t *testing.T) {
	directory := t.TempDir()
	processes := []rig{open(t, directory), open(t, directory)}
	var writers sync.WaitGroup
	var conflicts atomic.Int32
	for i := range 8 {
		writers.Go(func() {
			if errs.KindOf(processes[i%2].put(ann, "a", 0, note{Size: i})) == errs.Conflict {
				conflicts.Add(1)
			}
		})
	}
	writers.Wait()
	require.EqualValues(t, 7, conflicts.Load())
}
