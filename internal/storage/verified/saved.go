package verified

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"github.com/tarnhq/tarn/internal/base/vfs"
)

// load takes what it cannot read as no marks. Damage to a mark only makes it match no file.
func load(path string) map[string]mark {
	var marks map[string]mark
	content, _ := os.ReadFile(path) // there is none at first
	if json.Unmarshal(content, &marks) != nil || marks == nil {
		return map[string]mark{}
	}
	return marks
}

// save also drops the marks of files that have gone or changed. It syncs nothing and reports no failure,
// since all that a lost mark costs is one more reading of its file.
func (f *Files) save() {
	f.mu.Lock()
	if !f.unsaved || f.savedAt == "" {
		f.mu.Unlock()
		return
	}
	f.unsaved = false
	marks := maps.Clone(f.marks)
	f.mu.Unlock()

	for path, m := range marks {
		now, err := identify(path)
		isStale := err != nil || now != m.Identity
		if isStale {
			f.drop(path, m)
		}
		if isStale || m.isDamaged {
			delete(marks, path)
		}
	}
	content, err := json.Marshal(marks)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(f.savedAt), vfs.DirMode)
	}
	if err == nil {
		_ = os.WriteFile(f.savedAt, content, vfs.FileMode)
	}
}

// drop forgets a mark, unless another has replaced it.
func (f *Files) drop(path string, stale mark) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.marks[path].Identity == stale.Identity {
		delete(f.marks, path)
	}
}
