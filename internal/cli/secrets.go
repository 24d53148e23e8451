package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/secrets"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

func controlDirectory(dataDirectory string) string {
	return filepath.Dir(lake.Directory(dataDirectory).Control())
}

// encryptBeforeBackup does what a start would, for a directory that only an earlier release has served.
// Its caller holds the lake's lock.
func encryptBeforeBackup(ctx context.Context, at location) error {
	path := lake.Directory(at.Directory).Control()
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := store.Open(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()
	docs := documents.NewStore(db, nil)
	_, inClear, err := docs.Problems(ctx)
	if err != nil {
		return err
	}
	if len(inClear) > 0 {
		keys, err := documents.KeySource{Setting: at.secretKey, Directory: filepath.Dir(path)}.Load(ctx, db)
		if err != nil {
			return err
		}
		docs.WithKeys(keys)
	}
	return docs.EncryptClear(ctx)
}

// moveSecrets encrypts a migrated database's secrets with the key of the new nodes, if their configuration has one.
// It returns the channels that those nodes could not use.
func moveSecrets(ctx context.Context, from, to location) ([]documents.Secret, error) {
	if to.controlURL == "" {
		return nil, nil
	}
	db, err := store.OpenPostgres(ctx, to.controlURL)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if to.secretKey == "" {
		return documents.Encrypted(ctx, db)
	}
	key, err := secrets.ParseKey(to.secretKey)
	if err != nil {
		return nil, err
	}
	old, _ := secrets.Load(from.secretKey, controlDirectory(from.Directory)) // what needs a key that is missing is returned
	docs := documents.NewStore(db, nil).WithKeys(append(secrets.Keys{key}, old...))
	if err := errors.Join(docs.EncryptClear(ctx), docs.Rekey(ctx)); err != nil {
		return nil, err
	}
	unreadable, _, err := docs.WithKeys(secrets.Keys{key}).Problems(ctx)
	return unreadable, err
}

func printNeedingKey(out io.Writer, needing []documents.Secret) {
	if len(needing) == 0 {
		return
	}
	printLine(out, "These send nothing without the key of their secrets, which was not copied:")
	for _, document := range needing {
		printLine(out, "  %s", document)
	}
}
