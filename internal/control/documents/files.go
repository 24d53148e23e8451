package documents

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
)

const (
	pollInterval = 2 * time.Second
	// settleTime keeps a file that is half written from being loaded.
	settleTime = 200 * time.Millisecond
)

// loaded is the last reading of the files.
type loaded struct {
	files    []file
	tenants  []string
	problems []FileProblem
}

// FilesStatus is what came of the files.
type FilesStatus struct {
	Configured bool           `json:"configured" doc:"The control extension has a directory of files"`
	Documents  []FileDocument `json:"documents"`
	Problems   []FileProblem  `json:"problems"`
}

// FileDocument is a document that is in use, and where it came from.
type FileDocument struct {
	File    string    `json:"file"`
	Kind    string    `json:"kind"`
	ID      string    `json:"id"`
	Tenant  string    `json:"tenant"`
	Updated time.Time `json:"updated"`
}

// FilesStatus tells of one tenant, or of all for access.AllTenants.
func (s *Store) FilesStatus(ctx context.Context, tenant string) (status FilesStatus, err error) {
	status = FilesStatus{Configured: s.directory != "", Problems: []FileProblem{}}
	for _, problem := range s.loaded.Load().problems {
		if tenant == access.AllTenants || tenant == problem.Tenant {
			status.Problems = append(status.Problems, problem)
		}
	}
	status.Documents, err = store.Collect(ctx, s.db, func(d *FileDocument) []any {
		return []any{&d.File, &d.Kind, &d.ID, &d.Tenant, store.Micros{Time: &d.Updated}}
	}, "SELECT file, kind, id, tenant, updated FROM document WHERE file <> '' AND $1 IN ('*', tenant) ORDER BY 1, 2, 3, 4", tenant)
	return status, err
}

// LoadFiles makes the database agree with the files, as far as they are right. The database thereby holds the last
// good version of each. A mistake in a file is no error here; FilesStatus has it.
func (s *Store) LoadFiles(ctx context.Context) error { return s.load(ctx, readDirectory(s.directory)) }

func (s *Store) load(ctx context.Context, files []file) error {
	s.loading.Lock()
	defer s.loading.Unlock()
	s.pending.Store(true)
	tenants := s.tenants()
	stored, err := store.Collect(ctx, s.db, (*row).targets, selectCurrent+" WHERE file <> ''")
	if err != nil {
		return err
	}
	p := loadPlan{store: s, stored: stored, definitions: map[key]definition{}}
	for _, f := range files {
		p.addFile(f)
	}
	if len(p.stored)+len(p.definitions) > 0 {
		err = s.db.Change(ctx, func(tx store.Tx) error { return p.apply(ctx, tx) })
	}
	s.loaded.Store(&loaded{files, tenants, p.problems})
	s.pending.Store(err != nil)
	return err
}

func (p *loadPlan) apply(ctx context.Context, tx store.Tx) error {
	byFile := func(name string) context.Context { return access.With(ctx, access.Caller{Name: "file " + name}) }
	for _, r := range p.stored {
		if p.isRemoved(r) {
			if err := remove(byFile(r.file), tx, r); err != nil {
				return err
			}
		}
	}
	for k, d := range p.definitions {
		if d.spec == "" {
			continue
		}
		current, err := read(ctx, tx, k)
		if err != nil {
			return err
		}
		if _, err := p.store.write(byFile(d.file), tx, current, d.file, d.encoded); err != nil {
			return err
		}
	}
	return nil
}

// WatchFiles loads the files whenever they change, and logs each new mistake, until the context ends. Its caller waits
// until every kind is registered. It polls, because notifications miss swapped links and network file systems.
func (s *Store) WatchFiles(ctx context.Context, logger *zap.Logger) {
	var logged []FileProblem
	ticks := time.Tick(pollInterval)
	failing := false
	for {
		problems := s.loaded.Load().problems
		for _, problem := range problems {
			if !slices.Contains(logged, problem) {
				logger.Error("A file has a mistake, and its last good version stays in use: "+problem.String(), zap.String("directory", s.directory))
			}
		}
		if len(logged) > 0 && len(problems) == 0 {
			logger.Info("The files have no more mistakes.")
		}
		logged = problems
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		err := s.loadChanges(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			logger.Warn("The files cannot be stored. Tarn will keep trying.", zap.Error(err))
		}
		failing = err != nil
	}
}

// loadChanges leaves the database alone while this process's files stay the same, so that two processes whose
// files differ during a rollout do not keep overwriting each other.
func (s *Store) loadChanges(ctx context.Context) error {
	files := readDirectory(s.directory)
	last := s.loaded.Load()
	if !s.pending.Load() && slices.Equal(files, last.files) && slices.Equal(s.tenants(), last.tenants) {
		return nil
	}
	time.Sleep(settleTime)
	if !slices.Equal(files, readDirectory(s.directory)) {
		return nil
	}
	return s.load(ctx, files)
}
