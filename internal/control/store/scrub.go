package store

import (
	"context"
	"errors"
)

// OweScrub notes that the transaction replaces a secret in clear. If the process ends before Scrub, the next does that.
func (tx Tx) OweScrub(ctx context.Context) error {
	_, err := tx.Do(ctx, "INSERT INTO scrub_owed VALUES ('encrypted')")
	return err
}

// Scrub rewrites the database's files without what was deleted or replaced, if that is owed.
func (s *Store) Scrub(ctx context.Context) error {
	_, owed, err := First(ctx, s, Only[string], "SELECT reason FROM scrub_owed LIMIT 1")
	if !owed {
		return err
	}
	if s.shared {
		// The table's statistics hold samples of its values.
		_, err = s.writer.ExecContext(ctx, "VACUUM (FULL, ANALYZE) document")
	} else {
		err = s.rewriteFile(ctx)
	}
	if err != nil {
		return err
	}
	return s.Change(ctx, func(tx Tx) error {
		_, err := tx.Do(ctx, "DELETE FROM scrub_owed")
		return err
	})
}

func (s *Store) rewriteFile(ctx context.Context) error {
	// VACUUM would otherwise need a directory for temporary files, which a container may lack.
	if _, err := s.writer.ExecContext(ctx, "PRAGMA temp_store = MEMORY; VACUUM; PRAGMA temp_store = DEFAULT"); err != nil {
		return err
	}
	var busy, frames, moved int
	if err := s.writer.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved); err != nil {
		return err
	}
	if busy != 0 {
		return errors.New("another program is reading the control database, so its log cannot be emptied")
	}
	return nil
}
