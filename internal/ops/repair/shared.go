package repair

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// sharedCatalog is a PostgreSQL catalog that no node may use until it is replaced.
type sharedCatalog struct {
	*catalog.Catalog
	newest int64
}

// connectAlone stands in for the directory's lock, which keeps out no other node.
func connectAlone(ctx context.Context, l *lake.Lake, dryRun bool) (*sharedCatalog, error) {
	opened, err := l.ConnectCatalog(ctx, "")
	if err != nil {
		return nil, err
	}
	shared := &sharedCatalog{Catalog: opened}
	_, shared.newest, _ = shared.SnapshotRange(ctx) // it may be lost
	if dataPath, _ := shared.DataPath(ctx); dataPath != "" && dataPath != l.Store().Root() {
		err = fmt.Errorf("the catalog %s is that of the lake in %s, and the configuration names %s", shared.Location, dataPath, l.Store().Root())
	} else if !dryRun {
		err = shared.checkUnused(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, shared.Close())
	}
	return shared, nil
}

// checkUnused passes a catalog that is too damaged to say, in which no node can work either.
func (s *sharedCatalog) checkUnused(ctx context.Context) error {
	if s == nil {
		return nil
	}
	if nodes, _ := s.Nodes(ctx); len(nodes) > 0 {
		return fmt.Errorf("%s is using the catalog; stop every node first. One that was killed counts until its lease runs out", nodes[0].Name)
	}
	if _, newest, _ := s.SnapshotRange(ctx); newest != s.newest {
		return errors.New("the catalog changed during the rebuild; stop every node first, and run it again")
	}
	return nil
}

func (s *sharedCatalog) replace(ctx context.Context, staged, dataPath string) (old string, err error) {
	fresh, err := catalog.OpenSQLite(ctx, staged, "")
	if err != nil {
		return "", err
	}
	defer fresh.Close()
	if err := s.checkUnused(ctx); err != nil {
		return "", err
	}
	old, err = s.CopyFrom(ctx, fresh, dataPath, true)
	if old != "" {
		old = "the schema " + old
	}
	return old, err
}
