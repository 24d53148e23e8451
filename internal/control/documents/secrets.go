package documents

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tarnhq/tarn/internal/control/secrets"
	"github.com/tarnhq/tarn/internal/control/store"
)

// A document has secrets if it differs from the copy that its history keeps. It is then stored as that copy, and beside
// it whole and encrypted. So without the key it is still listed and routed to, and says what it lacks.

// WithKeys gives the keys of secrets. It may come again while the store is in use.
func (s *Store) WithKeys(keys secrets.Keys) *Store {
	s.givenKeys.Store(&keys)
	return s
}

func (s *Store) keys() secrets.Keys {
	if keys := s.givenKeys.Load(); keys != nil {
		return *keys
	}
	return nil
}

func (k key) place() string { return strings.Join([]string{k.kind, k.tenant, k.id}, "/") }

// whole is a row's spec with its secrets.
func (s *Store) whole(r row) (string, error) {
	if r.encrypted == "" {
		return r.spec, nil
	}
	return s.keys().Decrypt(r.encrypted, r.place())
}

// KeySource is where a node finds its keys.
type KeySource struct {
	// Setting is a key, or empty. Directory is that of the control database's file.
	Setting, Directory string
	// Bucket is set if there may be other nodes. A key is then made there, and not in Directory.
	Bucket secrets.Bucket
}

// Load returns the keys that there are, even with an error.
func (k KeySource) Load(ctx context.Context, db *store.Store) (secrets.Keys, error) {
	keys, loadErr := secrets.Load(k.Setting, k.Directory)
	if k.Bucket != nil {
		shared, err := k.loadShared(ctx, db, keys)
		if err != nil {
			return keys, errors.Join(loadErr, fmt.Errorf("%w: %w", secrets.ErrBucket, err))
		}
		return append(keys, shared...), loadErr
	}
	if len(keys) > 0 {
		return keys, loadErr
	}
	needing, err := Encrypted(ctx, db)
	if err != nil {
		return nil, errors.Join(loadErr, err)
	}
	generated, err := secrets.Generate(k.Directory, len(needing) > 0)
	if err != nil {
		return nil, errors.Join(loadErr, err)
	}
	return secrets.Keys{generated}, loadErr
}

// loadShared returns the bucket's key, unless the given ones open everything.
func (k KeySource) loadShared(ctx context.Context, db *store.Store, given secrets.Keys) (secrets.Keys, error) {
	if len(given) > 0 {
		unreadable, _, err := NewStore(db, nil).WithKeys(given).Problems(ctx)
		if err != nil || len(unreadable) == 0 {
			return nil, err
		}
		return secrets.LoadShared(ctx, k.Bucket)
	}
	keys, err := secrets.LoadShared(ctx, k.Bucket)
	if err != nil || len(keys) > 0 {
		return keys, err
	}
	// The transaction writes nothing. It makes nodes that start together take turns.
	err = db.Change(ctx, func(store.Tx) (err error) {
		keys, err = secrets.GenerateShared(ctx, k.Bucket)
		return err
	})
	return keys, err
}

// Secret names a document that has secrets.
type Secret struct {
	Kind   string `json:"kind"`
	Tenant string `json:"tenant"`
	ID     string `json:"id"`
	// Problem, if set, is why its secrets cannot be read.
	Problem string `json:"problem,omitempty"`
}

func (s Secret) String() string {
	return fmt.Sprintf("the %s %q of the tenant %s", s.Kind, s.ID, s.Tenant)
}

// Encrypted lists the documents that need a key.
func Encrypted(ctx context.Context, db store.Querier) ([]Secret, error) {
	return store.Collect(ctx, db, func(s *Secret) []any { return []any{&s.Kind, &s.Tenant, &s.ID} },
		"SELECT kind, tenant, id FROM document WHERE encrypted <> '' ORDER BY 1, 2, 3")
}

// secretRow is a document that has secrets, encrypted or as an earlier release stored it.
type secretRow struct {
	row
	history string
}

func readSecretRows(ctx context.Context, db store.Querier) ([]secretRow, error) {
	return store.Collect(ctx, db, func(r *secretRow) []any {
		return []any{&r.kind, &r.tenant, &r.id, &r.version, &r.spec, &r.encrypted, &r.history}
	},
		`SELECT kind, tenant, id, version, d.spec, d.encrypted, v.spec FROM document d JOIN document_version v USING (kind, tenant, id, version)
		WHERE d.encrypted <> '' OR d.spec <> v.spec ORDER BY 1, 2, 3`)
}

// EncryptClear encrypts the secrets that an earlier release stored in clear, and erases the clear text from the
// database's files. Like Rekey and Problems, it is for every kind, registered or not.
func (s *Store) EncryptClear(ctx context.Context) error {
	if err := s.encryptEach(ctx, func(r row) bool { return r.encrypted == "" }); err != nil {
		return err
	}
	return s.db.Scrub(ctx)
}

// Rekey encrypts with the first key what the others decrypt, so that the first alone is then needed.
func (s *Store) Rekey(ctx context.Context) error {
	return s.encryptEach(ctx, func(r row) bool { return r.encrypted != "" && !s.keys().IsCurrent(r.encrypted) })
}

func (s *Store) encryptEach(ctx context.Context, wanted func(row) bool) error {
	if len(s.keys()) == 0 {
		return nil
	}
	rows, err := readSecretRows(ctx, s.db)
	if err != nil {
		return err
	}
	for _, r := range rows {
		whole, unreadable := s.whole(r.row)
		if !wanted(r.row) || unreadable != nil {
			continue
		}
		if err := s.db.Change(ctx, func(tx store.Tx) error { return s.encryptRow(ctx, tx, r, whole) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) encryptRow(ctx context.Context, tx store.Tx, r secretRow, whole string) error {
	encrypted, err := s.keys().Encrypt(whole, r.place())
	if err != nil {
		return err
	}
	// The condition leaves a document that another node has saved meanwhile.
	_, err = tx.Do(ctx, "UPDATE document SET spec = $4, encrypted = $5"+byKey+" AND version = $6", r.kind, r.tenant, r.id, r.history, encrypted, r.version)
	if err != nil || r.encrypted != "" {
		return err
	}
	return tx.OweScrub(ctx)
}

// Problems lists the documents whose secrets cannot be read, and then those whose secrets are in clear for lack of a key.
func (s *Store) Problems(ctx context.Context) (unreadable, inClear []Secret, err error) {
	rows, err := readSecretRows(ctx, s.db)
	for _, r := range rows {
		document := Secret{Kind: r.kind, Tenant: r.tenant, ID: r.id}
		_, problem := s.whole(r.row)
		switch {
		case problem != nil:
			document.Problem = problem.Error()
			unreadable = append(unreadable, document)
		case r.encrypted == "":
			inClear = append(inClear, document)
		}
	}
	return unreadable, inClear, err
}
