package admission

import "github.com/tarnhq/tarn/internal/base/buffers"

var bodies buffers.Pool

// withRoom returns the body in a buffer that has room for more, and under twice as much as was asked for in all.
func withRoom(body []byte, room int) []byte {
	size := len(body) + room
	if size <= cap(body) {
		return body
	}
	defer recycle(body)
	return append(bodies.Get(size), body...)
}

// recycle takes back what withRoom gave.
func recycle(body []byte) { bodies.Put(body) }
