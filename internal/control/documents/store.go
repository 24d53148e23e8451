package documents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/secrets"
	"github.com/tarnhq/tarn/internal/control/store"
)

// versionsKept bounds each document's history.
const versionsKept = 50

// Store holds the documents of every kind. It is safe for concurrent use.
//
// A write names the version that it replaces, and the database checks that, so of two that race one gets a conflict.
type Store struct {
	db      *store.Store
	tenants func() []string
	// givenKeys is nil until WithKeys.
	givenKeys atomic.Pointer[secrets.Keys]
	// kinds holds each registered Collection, by its kind's name.
	kinds sync.Map

	directory string
	// loading is held for a whole load of the files, so that an older reading never replaces a newer.
	loading sync.Mutex
	loaded  atomic.Pointer[loaded]
	// pending says that the last load failed.
	pending atomic.Bool
}

// NewStore takes a function that names every tenant.
func NewStore(db *store.Store, tenants func() []string) *Store {
	s := &Store{db: db, tenants: tenants}
	s.loaded.Store(&loaded{})
	return s
}

// WithFiles names the directory of files. It comes before any other use of the store.
func (s *Store) WithFiles(directory string) *Store {
	s.directory = directory
	return s
}

func (s *Store) kindNames() (names []string) {
	for name := range s.kinds.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

type key struct{ kind, tenant, id string }

func (k key) String() string { return fmt.Sprintf("the %s %q", k.kind, k.id) }

// row is a version of a document of any kind, with its spec as JSON.
type row struct {
	key
	version   int64
	file      string
	updated   time.Time
	updatedBy string
	spec      string
	// encrypted, if set, is the spec with its secrets.
	encrypted string
}

const (
	columns        = "kind, tenant, id, version, file, updated, updated_by, spec"
	selectCurrent  = "SELECT " + columns + ", encrypted FROM document"
	selectVersions = "SELECT " + columns + ", '' FROM document_version"
	values         = "$1, $2, $3, $4, $5, $6, $7, $8"
	byKey          = " WHERE kind = $1 AND tenant = $2 AND id = $3"
)

func (r *row) targets() []any {
	return []any{&r.kind, &r.tenant, &r.id, &r.version, &r.file, store.Micros{Time: &r.updated}, &r.updatedBy, &r.spec, &r.encrypted}
}

func (r row) arguments() []any {
	return []any{r.kind, r.tenant, r.id, r.version, r.file, store.At(r.updated), r.updatedBy, r.spec}
}

// read returns a row with version 0 if there is none.
func read(ctx context.Context, db store.Querier, k key) (row, error) {
	r, _, err := store.First(ctx, db, (*row).targets, selectCurrent+byKey, k.kind, k.tenant, k.id)
	r.key = k
	return r, err
}

// encoded is a checked spec, whole and as the history keeps it.
type encoded struct{ spec, history string }

func (e encoded) hasSecrets() bool { return e.spec != e.history }

// write makes the version after current, unless nothing changes.
func (s *Store) write(ctx context.Context, tx store.Tx, current row, file string, next encoded) (row, error) {
	whole, unreadable := s.whole(current)
	if unreadable == nil && whole == next.spec && current.file == file {
		return current, nil
	}
	r := row{
		key:       current.key,
		version:   current.version + 1,
		file:      file,
		updated:   time.Now().UTC().Truncate(time.Microsecond),
		updatedBy: cmp.Or(access.From(ctx).Name, "tarn"),
		spec:      next.history,
	}
	if next.hasSecrets() {
		encrypted, err := s.keys().Encrypt(next.spec, r.place())
		if err != nil {
			return r, err
		}
		r.encrypted = encrypted
	}
	// The condition catches another process that wrote since current was read.
	written, err := tx.Do(ctx, "INSERT INTO document VALUES ("+values+`, $9) ON CONFLICT (kind, tenant, id) DO UPDATE
		SET version = excluded.version, file = excluded.file, updated = excluded.updated, updated_by = excluded.updated_by, spec = excluded.spec, encrypted = excluded.encrypted
		WHERE document.version = excluded.version - 1`, append(r.arguments(), r.encrypted)...)
	if err != nil {
		return r, err
	}
	if written == 0 {
		return r, concurrentChange(ctx, tx, r.key)
	}
	if _, err := tx.Do(ctx, "INSERT INTO document_version VALUES ("+values+")", r.arguments()...); err != nil {
		return r, err
	}
	if _, err := tx.Do(ctx, "DELETE FROM document_version"+byKey+" AND version <= $4", r.kind, r.tenant, r.id, r.version-versionsKept); err != nil {
		return r, err
	}
	action := ".change"
	if current.version == 0 {
		action = ".create"
	}
	return r, tx.Audit(ctx, r.tenant, r.kind+action, r.id)
}

func remove(ctx context.Context, tx store.Tx, r row) error {
	removed, err := tx.Do(ctx, "DELETE FROM document"+byKey+" AND version = $4", r.kind, r.tenant, r.id, r.version)
	if err != nil {
		return err
	}
	if removed == 0 {
		return concurrentChange(ctx, tx, r.key)
	}
	if _, err := tx.Do(ctx, "DELETE FROM document_version"+byKey, r.kind, r.tenant, r.id); err != nil {
		return err
	}
	return tx.Audit(ctx, r.tenant, r.kind+".delete", r.id)
}

// concurrentChange is the error for a document that another process changed after it was read.
func concurrentChange(ctx context.Context, tx store.Tx, k key) error {
	current, err := read(ctx, tx, k)
	return cmp.Or(err, conflict(current))
}

func conflict(current row) error {
	if current.version == 0 {
		return errs.Conflict.Errorf("%s has been deleted, or never existed; version 0 creates it", current.key)
	}
	return errs.Conflict.Errorf("%s is at version %d, which %s saved at %s", current.key, current.version, current.updatedBy, current.updated.Format(time.RFC3339))
}
