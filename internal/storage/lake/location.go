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
	path := l.directory.join("telemetry", "location")
	wanted := l.location()
	text, err := os.ReadFile(path)
	recorded := strings.TrimSpace(string(text))
	if errors.Is(err, fs.ErrNotExist) {
		// An embedded lake writes no such file, so a catalog without one is an embedded lake's.
		_, statErr := os.Stat(l.directory.Catalog())
		if statErr != nil && wanted != embedded {
			return vfs.WriteFile(l.fs, path, []byte(wanted+"\n"))
		}
		recorded = embedded
	} else if err != nil {
		return err
	}
	if recorded != wanted {
		return fmt.Errorf("%s belongs to a lake with %s, but this configuration has %s. "+
			"Give that lake's configuration with --config, or use a new directory; `tarn migrate` moves a lake", l.directory, recorded, wanted)
	}
	return nil
}

// location says where the catalog and the files are. The database's address is left out, since a failover changes it.
func (l *Lake) location() string {
	switch {
	case l.IsShared():
		return "a catalog in PostgreSQL, and files in " + l.store.Root()
	case l.IsRemote():
		return "a catalog in SQLite, and files in " + l.store.Root()
	default:
		return embedded
	}
}
