package catalog

import (
	"context"
	"encoding/json"
	"path"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/storage/datafile"
)

const quarantinedKey = "quarantined"

// Quarantined is the requests of each file that was taken out as unreadable, by its key. A good
// copy may yet turn up, so merges do not claim those requests, and backups keep the file.
type Quarantined map[string][]datafile.Range

// Beside lists the requests that are missing from a directory.
func (q Quarantined) Beside(directory string) (ranges []datafile.Range) {
	for key, missing := range q {
		if path.Dir(key) == directory {
			ranges = append(ranges, missing...)
		}
	}
	return ranges
}

// Quarantined reads the list.
func (c *Catalog) Quarantined(ctx context.Context) (all Quarantined, err error) {
	text, err := c.Metadata(ctx, quarantinedKey)
	if err == nil && text != "" {
		err = errs.Damaged.Wrap(json.Unmarshal([]byte(text), &all))
	}
	return all, err
}

// Quarantine drops a file, lists it, and forgets the identities of its requests.
func (c *Change) Quarantine(table Table, file File) error {
	all := Quarantined{}
	c.get(`SELECT "value" FROM tarn_metadata WHERE "key" = $1 AND "value" <> ''`, []any{quarantinedKey}, asJSON[Quarantined]{&all})
	all[file.Key] = file.Ranges
	text, err := json.Marshal(all)
	if err != nil {
		return err
	}
	c.Set(quarantinedKey, string(text))
	if err := c.forgetIdentities(table, file); err != nil {
		return err
	}
	return c.Drop(Parts{Table: table, Files: []File{file}})
}
