package datafile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/panics"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// Footer is what the footer of a file that Tarn wrote says.
type Footer struct {
	Description Description
	Table       *schema.Table
	// Size is its own, in bytes.
	Size     int64
	metadata *format.FileMetaData
}

// NewFooter interprets a footer of some size that a reader has decoded. It keeps the metadata.
func NewFooter(metadata *format.FileMetaData, size int64) (*Footer, error) {
	description, err := readDescription(metadata)
	if err != nil {
		return nil, errs.Damaged.Wrap(err)
	}
	table := schema.TableNamed(description.Table)
	if table == nil {
		return nil, errs.Damaged.Errorf("it belongs to the unknown table %q", description.Table)
	}
	return &Footer{Description: description, Table: table, Size: size, metadata: metadata}, nil
}

func readDescription(metadata *format.FileMetaData) (Description, error) {
	var d Description
	at := slices.IndexFunc(metadata.KeyValueMetadata, func(entry format.KeyValue) bool { return entry.Key == descriptionKey })
	if at < 0 {
		return d, errors.New("its footer has no description, so Tarn did not write it")
	}
	if err := json.Unmarshal([]byte(metadata.KeyValueMetadata[at].Value), &d); err != nil {
		return d, fmt.Errorf("the description in its footer is malformed: %w", err)
	}
	if d.Version != descriptionVersion {
		return d, fmt.Errorf("its description has version %d, which needs a newer Tarn", d.Version)
	}
	return d, nil
}

var errMalformedStats = errs.Damaged.Errorf("the statistics in its footer are malformed")

// Stats is what the footer says of the bounded columns.
func (f *Footer) Stats() (_ []ColumnStats, err error) {
	defer panics.Contain(&err, errMalformedStats) // the library panics at a bound of the wrong length
	return columnStats(f.Table, f.metadata), nil
}

// UncompressedSize is a row group's bytes before compression.
func (f *Footer) UncompressedSize(group int) int64 { return f.metadata.RowGroups[group].TotalByteSize }
