package admission

import (
	"math/bits"
	"sync"
)

// maxPooledBits makes 8 MiB the largest buffer worth keeping.
const maxPooledBits = 23

// buffers has a pool for each power of two, so that a small request that stalls cannot hold a large one's buffer.
var buffers [maxPooledBits + 1]sync.Pool

func sizeClass(size int) int { return bits.Len(uint(max(size, 1) - 1)) }

// withRoom returns the body in a buffer that has room for more, and under twice as much as was asked for in all.
func withRoom(body []byte, room int) []byte {
	size := len(body) + room
	if size <= cap(body) {
		return body
	}
	defer recycle(body)
	class := sizeClass(size)
	if class > maxPooledBits {
		return append(make([]byte, 0, size), body...)
	}
	if pooled, found := buffers[class].Get().(*[]byte); found {
		return append((*pooled)[:0], body...)
	}
	return append(make([]byte, 0, 1<<class), body...)
}

// recycle takes back what withRoom gave.
func recycle(body []byte) {
	if class := sizeClass(cap(body)); cap(body) > 0 && class <= maxPooledBits {
		buffers[class].Put(&body)
	}
}
