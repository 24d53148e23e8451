// Package verified remembers which local files have matched their checksums, so that a reader which
// checks nothing itself, as DuckDB does not, can be given them without hashing them each time.
package verified

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tarnhq/tarn/internal/base/errs"
)

const (
	// recheckAge is the age of a mark at which a use of its file has that hashed again, in the background.
	// So a file that is in use is read this often, and nobody waits for that.
	recheckAge = 24 * time.Hour
	// maxAge is the age at which a mark no longer holds. It bounds how long rot goes unseen.
	maxAge = 2 * recheckAge
	// DamageAge is how long a file that has not changed is taken to be damaged still. The fault may have been in the reading.
	DamageAge = time.Minute
	// saveInterval bounds the marks that a crash loses, whose files are then hashed again.
	saveInterval = 5 * time.Minute
	// maxRechecks may wait at once. Another is asked for again at its next use.
	maxRechecks = 4096
	hashBuffer  = 256 << 10
)

// ErrMismatch is a file whose content is not what was written.
var ErrMismatch = errs.Damaged.Errorf("its content does not match its checksum")

// Files has a mark for each file that it has hashed. A mark holds while the file's identity stays the same, which
// every write through the file system changes, and it outlives the process. It is safe for concurrent use.
type Files struct {
	savedAt  string
	opened   time.Time
	rechecks chan string
	stop     context.CancelFunc
	stopped  chan struct{}

	// mu guards the rest, and is never held for I/O. marks is no cache, since its entries cost too much to make again.
	mu    sync.Mutex
	marks map[string]mark
	// hashing has, for each path being hashed, a channel that is closed afterwards.
	hashing map[string]chan struct{}
	unsaved bool
}

// mark is the outcome of hashing a file.
type mark struct {
	Identity identity
	// Checksum is the XXH64 that the file should have.
	Checksum uint64
	At       time.Time

	isDamaged, awaitsRecheck bool
}

// Open takes the marks that an earlier process saved at a path, if there are any. With no path, it saves none. The result must be closed.
func Open(savedAt string) *Files {
	ctx, stop := context.WithCancel(context.Background())
	f := &Files{
		savedAt: savedAt, opened: time.Now(), rechecks: make(chan string, maxRechecks), stop: stop, stopped: make(chan struct{}),
		marks: load(savedAt), hashing: map[string]chan struct{}{},
	}
	go f.run(ctx)
	return f
}

// Close saves the marks.
func (f *Files) Close() {
	f.stop()
	<-f.stopped
	f.save()
}

func (f *Files) run(ctx context.Context) {
	defer close(f.stopped)
	saves := time.NewTicker(saveInterval)
	defer saves.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-saves.C:
			f.save()
		case path := <-f.rechecks:
			f.recheck(ctx, path)
		}
	}
}

// Check returns nil if a file has this size and XXH64, an error of the kind errs.Damaged if
// it has not, and otherwise the file system's error. It reads the file only if no mark holds.
func (f *Files) Check(ctx context.Context, path string, size int64, checksum uint64) error {
	for {
		now, err := identify(path)
		if err != nil {
			return err
		}
		if now.Size != size {
			return errs.Damaged.Errorf("it has %d bytes, and had %d", now.Size, size)
		}
		if known, err := f.recall(path, now, checksum); known {
			return err
		}
		done, isMine := f.beginHashing(path)
		if isMine {
			defer f.endHashing(path)
			f.revealChange(path, now)
			return f.hash(ctx, path, checksum)
		}
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// IsDamaged reports that Check has lately found a file, as it is now, not to match its checksum. It reads nothing.
func (f *Files) IsDamaged(path string) bool {
	now, err := identify(path)
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.marks[path]
	return err == nil && m.isDamaged && m.Identity == now && time.Since(m.At).Abs() < DamageAge
}

// recall gives Check's answer, if a mark holds.
func (f *Files) recall(path string, now identity, checksum uint64) (known bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m, exists := f.marks[path]
	if !exists || m.Identity != now || m.Checksum != checksum {
		return false, nil
	}
	age := time.Since(m.At).Abs() // the clock may have been set back
	if m.isDamaged {
		return age < DamageAge, ErrMismatch
	}
	if age > maxAge {
		return false, nil
	}
	if age > recheckAge && !m.awaitsRecheck {
		select {
		case f.rechecks <- path:
			m.awaitsRecheck = true
			f.marks[path] = m
		default:
		}
	}
	return true, nil
}

// revealChange touches a file that was changed in the life of this process, and then given an older time of modification,
// as by `cp -p` from a backup. DuckDB goes by that time to tell whether a footer that it has cached is still the file's.
func (f *Files) revealChange(path string, now identity) {
	if now.Changed > f.opened.UnixNano() && now.Changed-now.Modified > int64(fineTick) {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // only the file's owner may
	}
}

// beginHashing lets one caller at a time hash a file. The others can wait for it to be done.
func (f *Files) beginHashing(path string) (done <-chan struct{}, isMine bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	done, isBusy := f.hashing[path]
	if !isBusy {
		f.hashing[path] = make(chan struct{})
	}
	return done, !isBusy
}

func (f *Files) endHashing(path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.hashing[path])
	delete(f.hashing, path)
}

// hash reads a file, and marks it as it was before. So a write meanwhile voids the mark.
func (f *Files) hash(ctx context.Context, path string, checksum uint64) error {
	started := time.Now()
	before, err := identify(path)
	if err != nil {
		return err
	}
	found, err := checksumOf(ctx, path, before.Size)
	if err != nil {
		return err
	}
	if before.isSettled(started) {
		f.set(path, mark{Identity: before, Checksum: checksum, At: started, isDamaged: found != checksum})
	} else {
		f.Distrust(path)
	}
	if found != checksum {
		return ErrMismatch
	}
	return nil
}

func checksumOf(ctx context.Context, path string, size int64) (uint64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	digest := xxhash.New()
	buffer := make([]byte, min(size+1, hashBuffer))
	for ctx.Err() == nil {
		n, err := file.Read(buffer)
		_, _ = digest.Write(buffer[:n]) // it never fails
		if errors.Is(err, io.EOF) {
			return digest.Sum64(), nil
		}
		if err != nil {
			return 0, err
		}
	}
	return 0, fmt.Errorf("checking %s: %w", path, ctx.Err())
}

// recheck leaves the report of any fault to the file's next use.
func (f *Files) recheck(ctx context.Context, path string) {
	f.mu.Lock()
	m := f.marks[path]
	f.mu.Unlock()
	if !m.awaitsRecheck {
		return
	}
	err := f.hash(ctx, path, m.Checksum)
	if _, cannotRead := errors.AsType[*fs.PathError](err); cannotRead {
		f.Distrust(path)
	}
}

// Trust marks a file that this process has just written, and hashed on the way.
func (f *Files) Trust(path string, checksum uint64) {
	// Another write within this tick of the kernel's clock would leave the file's times as they are, unless they are finer.
	now := time.Now()
	if os.Chtimes(path, time.Time{}, now) != nil {
		return
	}
	if written, err := identify(path); err == nil {
		f.set(path, mark{Identity: written, Checksum: checksum, At: now})
	}
}

// Distrust has a file that was found intact hashed again at its next Check.
func (f *Files) Distrust(path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m, exists := f.marks[path]; exists && !m.isDamaged {
		delete(f.marks, path)
		f.unsaved = true
	}
}

func (f *Files) set(path string, m mark) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.marks[path] = m
	f.unsaved = true
}
