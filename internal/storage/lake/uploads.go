package lake

import (
	"maps"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tarnhq/tarn/internal/storage/catalog"
)

// newName is ordered by time, and within a process never falls, whatever the clock does.
func newName() string { return uuid.Must(uuid.NewV7()).String() }

// NameTime reads the time in an object's name. Another kind of name counts as very old.
func NameTime(key string) time.Time {
	name, _, _ := strings.Cut(path.Base(key), ".")
	id, _ := uuid.Parse(name)
	return time.Unix(id.Time().UnixTime())
}

// uploads are the files that are being written or await their commit, which a sweep must leave alone. mu guards the rest.
type uploads struct {
	mu   sync.Mutex
	keys map[string]bool
	// node is the id of this process's row in a shared catalog.
	node string
}

// begin names a file. Under the lock, no heartbeat can come between the naming and the listing.
func (u *uploads) begin(file *catalog.NewFile) {
	u.mu.Lock()
	defer u.mu.Unlock()
	file.Path = NewPath(file.Day(), ".parquet")
	file.Node = u.node
	u.keys[file.Key()] = true
}

func (u *uploads) setNode(id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.node = id
}

// oldest returns a time no later than that in the name of any file that this node may yet commit.
func (u *uploads) oldest() (node string, since time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	oldest := newName()
	for key := range u.keys {
		oldest = min(oldest, path.Base(key))
	}
	return u.node, NameTime(oldest)
}

// Settle says that no commit of the files is still to come. Those that none took are now orphans.
func (l *Lake) Settle(files ...catalog.NewFile) {
	l.uploads.mu.Lock()
	defer l.uploads.mu.Unlock()
	for _, file := range files {
		delete(l.uploads.keys, file.Key())
	}
}

// Unsettled is the keys of this process's files that are being written or await their commit.
func (l *Lake) Unsettled() map[string]bool {
	l.uploads.mu.Lock()
	defer l.uploads.mu.Unlock()
	return maps.Clone(l.uploads.keys)
}
