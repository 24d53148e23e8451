package writer

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

const (
	// generationSpan is the time that one generation covers, and so how much longer than the window an identity may stay.
	generationSpan = 10 * time.Minute
	// maxGenerations is so many that the one before them is past the window.
	maxGenerations = int(catalog.RetryWindow/generationSpan) + 2

	// A block is a full bucket on disk: its identities, and then the bucket's link.
	identitySize    = len(rows.Identity{})
	blockIdentities = 64
	linkAt          = blockIdentities * identitySize
	blockSize       = linkAt + 8
)

// identitySet holds any number of identities, exactly, in a fixed amount of memory. It is no cache, since it may evict nothing.
//
// Each generation is a hash table. A bucket that fills is appended to a file, linked to its block before, and starts again empty.
// A Bloom filter covers what is in the file, so a new identity seldom costs a read. At ordinary rates there is neither file nor filter;
// at extreme ones the filter fills, and look-ups read more. Nothing is synced, since the catalog has it all.
//
// It is safe for concurrent use.
type identitySet struct {
	directory string
	// A generation has half of its memory for each of these.
	buckets, filterWords int

	mu          sync.RWMutex
	generations []*generation // oldest first
}

type generation struct {
	began, newest time.Time
	buckets       []bucket

	file   *os.File // it has no name
	blocks int64
	filter []uint64
}

type bucket struct {
	identities []rows.Identity
	// link is the number of its last block, from 1, or 0 if it has none.
	link int64
}

func newIdentitySet(directory string, memory int) *identitySet {
	half := memory / maxGenerations / 2
	return &identitySet{directory: directory, buckets: max(half/blockSize, 1), filterWords: max(half/8, 1)}
}

// add takes the identities of a commit. It keeps them all even if it fails, in memory, and a later call tries the file again.
func (s *identitySet) add(identities []rows.Identity, committed time.Time) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.generationLocked(committed)
	for _, id := range identities {
		b := g.bucketOf(id)
		b.identities = append(b.identities, id)
		for err == nil && len(b.identities) >= blockIdentities {
			err = s.spill(g, b)
		}
	}
	return err
}

func (s *identitySet) generationLocked(committed time.Time) *generation {
	n := len(s.generations)
	if n == 0 || committed.Sub(s.generations[n-1].began) >= generationSpan {
		if n == maxGenerations {
			s.dropOldestLocked()
		}
		s.generations = append(s.generations, &generation{began: committed, buckets: make([]bucket, s.buckets)})
	}
	g := s.generations[len(s.generations)-1]
	if committed.After(g.newest) {
		g.newest = committed
	}
	return g
}

// spill moves a block's worth of a bucket to the file.
func (s *identitySet) spill(g *generation, b *bucket) error {
	if g.file == nil {
		file, err := os.CreateTemp(s.directory, "identities-")
		if err != nil {
			return err
		}
		_ = os.Remove(file.Name()) // or else the next start sweeps it
		g.file = file
		g.filter = make([]uint64, s.filterWords)
	}
	var block [blockSize]byte
	for i, id := range b.identities[:blockIdentities] {
		copy(block[i*identitySize:], id[:])
		word, bits := g.filterBits(id)
		*word |= bits
	}
	binary.LittleEndian.PutUint64(block[linkAt:], uint64(b.link))
	if _, err := g.file.WriteAt(block[:], g.blocks*int64(blockSize)); err != nil {
		return err
	}
	g.blocks++
	b.link = g.blocks
	b.identities = slices.Delete(b.identities, 0, blockIdentities)
	return nil
}

func (s *identitySet) has(id rows.Identity) (bool, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, g := range slices.Backward(s.generations) {
		found, err := g.has(id)
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (g *generation) has(id rows.Identity) (bool, error) {
	b := g.bucketOf(id)
	if slices.Contains(b.identities, id) {
		return true, nil
	}
	if b.link == 0 {
		return false, nil
	}
	word, bits := g.filterBits(id)
	if *word&bits != bits {
		return false, nil
	}
	return g.hasInFile(id, b.link)
}

func (g *generation) hasInFile(id rows.Identity, link int64) (bool, error) {
	var block [blockSize]byte
	for link != 0 {
		if _, err := g.file.ReadAt(block[:], (link-1)*int64(blockSize)); err != nil {
			return false, fmt.Errorf("reading the identities of recent requests: %w", err)
		}
		for at := 0; at < linkAt; at += identitySize {
			if rows.Identity(block[at:]) == id {
				return true, nil
			}
		}
		link = int64(binary.LittleEndian.Uint64(block[linkAt:]))
	}
	return false, nil
}

// An identity is a hash already, so its parts serve to choose a bucket, a word of the filter, and bits in that word.

func (g *generation) bucketOf(id rows.Identity) *bucket {
	return &g.buckets[binary.LittleEndian.Uint32(id[0:])%uint32(len(g.buckets))]
}

func (g *generation) filterBits(id rows.Identity) (word *uint64, bits uint64) {
	for _, b := range id[8:12] {
		bits |= 1 << (b % 64)
	}
	return &g.filter[binary.LittleEndian.Uint32(id[4:])%uint32(len(g.filter))], bits
}

// forget drops the generations that hold nothing from a time on.
func (s *identitySet) forget(before time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.generations) > 0 && s.generations[0].newest.Before(before) {
		s.dropOldestLocked()
	}
}

func (s *identitySet) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.generations) > 0 {
		s.dropOldestLocked()
	}
}

func (s *identitySet) dropOldestLocked() {
	if file := s.generations[0].file; file != nil {
		_ = file.Close() // nothing in it is wanted
	}
	s.generations = slices.Delete(s.generations, 0, 1)
}
