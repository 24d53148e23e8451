package lake

import (
	"context"
	"encoding/binary"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/tarnhq/tarn/internal/base/vfs"
	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/storage/datafile"
	"github.com/tarnhq/tarn/internal/storage/verified"
)

const (
	// blockBytes trades the size of a file's checksums, 32 KiB for the largest, against what a small read must take with it.
	blockBytes = 16 << 10
	// blocksAtOnce are read together while a whole file is hashed.
	blocksAtOnce = 64
)

// blockChecker is the pages.CheckableSource of a data file, for one goroutine.
//
// A file of format 1 has no checksums of its footer, offset indexes and page headers. At its first reading it is hashed
// whole, and if that matches the catalog, the checksum of each block is kept in query/. Later readings, also in later
// processes, check just the blocks that they need.
type blockChecker struct {
	ctx  context.Context
	lake *Lake
	file catalog.File
	from io.ReaderAt
	// inBucket says that from is not on this machine.
	inBucket bool

	isChecking bool
	// checksums is nil until the first checked read, which a cache may spare.
	checksums []byte
	// blocks are the last that were checked, from blocksAt on.
	blocks   []byte
	blocksAt int64
}

// CheckReads implements pages.CheckableSource.
func (c *blockChecker) CheckReads() { c.isChecking = true }

func (c *blockChecker) ReadAt(p []byte, offset int64) (int, error) {
	if !c.isChecking {
		return c.from.ReadAt(p, offset)
	}
	end := offset + int64(len(p))
	if offset < 0 || end > c.file.Size {
		return 0, io.EOF
	}
	if offset < c.blocksAt || end > c.blocksAt+int64(len(c.blocks)) {
		if err := c.checkBlocks(offset/blockBytes, blockCount(end)); err != nil {
			c.blocks = nil
			return 0, err
		}
	}
	return copy(p, c.blocks[offset-c.blocksAt:]), nil
}

func blockCount(size int64) int64 { return (size + blockBytes - 1) / blockBytes }

// checkBlocks reads and checks the blocks from first up to end.
func (c *blockChecker) checkBlocks(first, end int64) error {
	if err := c.loadChecksums(); err != nil {
		return err
	}
	if err := c.readBlocks(first, end); err != nil {
		return err
	}
	want := c.checksums[first*datafile.ChecksumSize : end*datafile.ChecksumSize]
	if string(appendBlockChecksums(nil, c.blocks)) != string(want) {
		return verified.ErrMismatch
	}
	return nil
}

// readBlocks sets c.blocks, unchecked.
func (c *blockChecker) readBlocks(first, end int64) error {
	c.blocksAt = first * blockBytes
	size := int(min(end*blockBytes, c.file.Size) - c.blocksAt)
	if cap(c.blocks) < size {
		c.blocks = make([]byte, size)
	}
	c.blocks = c.blocks[:size]
	n, err := c.from.ReadAt(c.blocks, c.blocksAt)
	if n == size {
		return nil
	}
	return err
}

func appendBlockChecksums(out, blocks []byte) []byte {
	for at := 0; at < len(blocks); at += blockBytes {
		out = binary.LittleEndian.AppendUint32(out, datafile.Checksum(0, blocks[at:min(at+blockBytes, len(blocks))]))
	}
	return out
}

// loadChecksums sets c.checksums, unless that is done.
func (c *blockChecker) loadChecksums() (err error) {
	if c.checksums == nil {
		c.checksums = c.lake.savedBlockChecksums(c.file)
	}
	if c.checksums != nil {
		return nil
	}
	c.checksums, err = c.lake.shareHashing(c.ctx, "blocks "+c.file.Key, func() ([]byte, error) {
		return c.lake.makeBlockChecksums(c.ctx, c.file, c.inBucket)
	})
	return err
}

// makeBlockChecksums opens the file for itself, since it can outlast the reader that asked.
func (l *Lake) makeBlockChecksums(ctx context.Context, file catalog.File, inBucket bool) ([]byte, error) {
	if saved := l.savedBlockChecksums(file); saved != nil { // by a hashing that has just ended
		return saved, nil
	}
	if l.isKnownDamaged(file, inBucket) {
		return nil, verified.ErrMismatch
	}
	object, err := l.openFile(ctx, file, inBucket)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	whole := blockChecker{ctx: ctx, file: file, from: object}
	checksums, err := whole.hashWhole()
	if err == nil {
		l.saveBlockChecksums(file, checksums)
	}
	return checksums, err
}

// hashWhole returns the checksums of the blocks, if the file matches its own.
func (c *blockChecker) hashWhole() (checksums []byte, err error) {
	digest := xxhash.New()
	for first := int64(0); first < blockCount(c.file.Size); first += blocksAtOnce {
		if err := c.ctx.Err(); err != nil {
			return nil, err
		}
		if err := c.readBlocks(first, first+blocksAtOnce); err != nil {
			return nil, err
		}
		_, _ = digest.Write(c.blocks) // it never fails
		checksums = appendBlockChecksums(checksums, c.blocks)
	}
	if catalog.FormatChecksum(digest.Sum64()) != c.file.Checksum {
		return nil, verified.ErrMismatch
	}
	return checksums, nil
}

func (l *Lake) blockChecksumsPath(key string) string {
	return filepath.Join(l.directory.checksums(), path.Base(key)+".crc")
}

// sealBlockChecksums is what they are saved with, which ties them to their file's content and shows any damage to them.
func sealBlockChecksums(file catalog.File, checksums []byte) uint32 {
	return datafile.Checksum(datafile.Checksum(0, []byte(file.Checksum)), checksums)
}

// savedBlockChecksums is nil if there are none, or none intact.
func (l *Lake) savedBlockChecksums(file catalog.File) []byte {
	if unsaved, exists := l.unsavedChecksums.Load(file.Key); exists {
		return unsaved.([]byte)
	}
	saved, _ := os.ReadFile(l.blockChecksumsPath(file.Key)) // there is none at first
	size := int(blockCount(file.Size)) * datafile.ChecksumSize
	if len(saved) != size+datafile.ChecksumSize || binary.LittleEndian.Uint32(saved[size:]) != sealBlockChecksums(file, saved[:size]) {
		return nil
	}
	return saved[:size]
}

// saveBlockChecksums keeps them in memory if the disk is full.
func (l *Lake) saveBlockChecksums(file catalog.File, checksums []byte) {
	content := binary.LittleEndian.AppendUint32(checksums, sealBlockChecksums(file, checksums))
	err := os.MkdirAll(l.directory.checksums(), vfs.DirMode)
	if err == nil {
		err = os.WriteFile(l.blockChecksumsPath(file.Key), content, vfs.FileMode)
	}
	if err != nil {
		l.unsavedChecksums.Store(file.Key, checksums)
	}
}

func (l *Lake) forgetBlockChecksums(key string) {
	l.unsavedChecksums.Delete(key)
	_ = os.Remove(l.blockChecksumsPath(key)) // only a file of format 1 has any
}

// checksums holds what has been learned by hashing data files.
func (d Directory) checksums() string { return d.join("query", "checksums") }
