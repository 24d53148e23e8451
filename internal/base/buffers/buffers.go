// Package buffers reuses byte slices of many sizes.
package buffers

import (
	"math/bits"
	"sync"
)

const (
	// maxBits makes 8 MiB the largest buffer worth keeping.
	maxBits = 23
	// A Fine pool has eight sizes between each two powers of two.
	fineBits  = 3
	leastFine = 1 << fineBits
)

// Pool keeps buffers by size, so that a small use that lasts cannot hold a large one's buffer. The zero value is ready.
type Pool struct {
	// Fine gives at most an eighth more than is asked for, and not up to twice that. It suits buffers of which many are held at once.
	Fine    bool
	classes [(maxBits + 1) << fineBits]sync.Pool
}

// classOf also gives the capacity of the class's buffers, which is at least size.
func (p *Pool) classOf(size int) (class, capacity int) {
	power := bits.Len(uint(max(size, 1) - 1))
	if !p.Fine || 1<<power <= leastFine {
		return power << fineBits, 1 << power
	}
	stepBits := power - 1 - fineBits
	steps := (size-1)>>stepBits + 1
	return power<<fineBits + steps - 1 - 1<<fineBits, steps << stepBits
}

// Get returns an empty buffer with room for size bytes.
func (p *Pool) Get(size int) []byte {
	if size > 1<<maxBits {
		return make([]byte, 0, size)
	}
	class, capacity := p.classOf(size)
	if pooled, found := p.classes[class].Get().(*[]byte); found {
		return (*pooled)[:0]
	}
	return make([]byte, 0, capacity)
}

// Put takes a buffer that nothing refers to any more. It drops one whose capacity is not a class's.
func (p *Pool) Put(buffer []byte) {
	if class, capacity := p.classOf(cap(buffer)); capacity == cap(buffer) && capacity <= 1<<maxBits {
		p.classes[class].Put(&buffer)
	}
}
