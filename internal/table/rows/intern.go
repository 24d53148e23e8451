package rows

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/tarnhq/tarn/internal/base/buffers"
)

// Intern makes equal values one, so that rows with different references differ. References and
// Texts from before it are void. What is then done for each value is done once, however often it occurs.
func (v *Vector) Intern() { v.InternThrough(v.refs) }

// InternThrough is Intern for a vector whose references are still kept elsewhere.
func (v *Vector) InternThrough(refs []int32) {
	if v.IsInterned() {
		return
	}
	scratch := internScratches.Get()
	defer internScratches.Put(scratch)
	before := v.Values()
	if len(v.texts) > 0 {
		v.texts = keepDistinct(v.texts, scratch)
	} else {
		v.words = keepDistinct(v.words, scratch)
	}
	v.interned = v.Values()
	if v.interned == before {
		return
	}
	for row, ref := range refs {
		if ref != Null {
			refs[row] = scratch.renamed[ref]
		}
	}
}

// IsInterned reports that the values are known to be distinct.
func (v *Vector) IsInterned() bool { return v.interned == v.Values() }

// Values is the number of values that rows can refer to.
func (v *Vector) Values() int { return len(v.texts) + len(v.words) }

// IsConstant reports that each of the first rows has a value, and all the same.
func (v *Vector) IsConstant(rows int) bool {
	return len(v.refs) >= rows && rows > 0 && allEqual(v.words) && allEqual(v.texts) && !slices.Contains(v.refs, Null)
}

func allEqual[T comparable](values []T) bool {
	return !slices.ContainsFunc(values, func(value T) bool { return value != values[0] })
}

type internScratch struct {
	// slots is a hash table. A slot has the top half of a value's hash above its new reference plus one.
	// Unlike a map it holds no pointers and never grows, which makes it three times as fast here.
	slots   []uint64
	renamed []int32
}

var (
	internScratches buffers.Spares[internScratch]
	internSeed      = maphash.MakeSeed()
)

func keepDistinct[T comparable](values []T, s *internScratch) []T {
	size := 2 << bits.Len(uint(len(values)))
	s.slots = slices.Grow(s.slots[:0], size)[:size]
	s.renamed = slices.Grow(s.renamed[:0], len(values))[:len(values)]
	clear(s.slots)
	kept := 0
	for old, value := range values {
		hash := maphash.Comparable(internSeed, value)
		for at := hash; ; at++ {
			slot := &s.slots[at&uint64(size-1)]
			if *slot == 0 {
				values[kept] = value
				kept++
				*slot = hash>>32<<32 | uint64(kept)
			} else if *slot>>32 != hash>>32 || values[uint32(*slot)-1] != value {
				continue
			}
			s.renamed[old] = int32(uint32(*slot)) - 1
			break
		}
	}
	clear(values[kept:])
	return values[:kept]
}
