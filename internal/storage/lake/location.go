package lake

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tarnhq/tarn/internal/base/vfs"
)

const embedded = "a catalog in SQLite, and files in the directory"

// claimDirectory keeps a directory to one lake. Under another configuration, its log would be replayed
// into another lake, or a command would find no catalog and make an empty one.
func (l *Lake) claimDirectory() error {
	path, wanted := l.directory.join("telemetry", "location"), embedded
	if l.IsShared() || l.IsRemote() {
		// The database's address is left out, since a failover changes it.
		wanted = fmt.Sprintf("a catalog in %s, and files in %s", map[bool]string{false: "SQLite", true: "PostgreSQL"}[l.IsShared()], l.store.Root())
	}
	text, err := os.ReadFile(path)
	recorded := strings.TrimSpace(string(text))
	if errors.Is(err, fs.ErrNotExist) {
		if _, statErr := os.Stat(l.directory.Catalog()); statErr != nil && wanted != embedded {
			return vfs.WriteFile(l.fs, path, []byte(wanted+"\n"))
		}
		recorded, err = embedded, nil
	}
	if err == nil && recorded != wanted {
		err = fmt.Errorf("%s belongs to a lake with %s, but this configuration has %s. "+
			"Give that lake's configuration with --config, or use a new directory; `tarn migrate` moves a lake", l.directory, recorded, wanted)
	}
	return err
}
