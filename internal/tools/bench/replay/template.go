package replay

import "time"

// A template is an encoded request that knows where its ids, times and values are. Each keeps its
// width, so a fresh request costs the client a copy and a few writes, and no encoding.
type template struct {
	body []byte
	rows int
	// reach is how far into a pass its newest row can be.
	reach time.Duration

	ids     []id
	moments []moment
	points  []point
}

// A pass is one round of all templates.
type pass struct {
	number, key uint64
	// start is in Unix nanoseconds.
	start int64
}

func (t *template) render(buffer []byte, p pass) []byte {
	buffer = append(buffer[:0], t.body...)
	for _, id := range t.ids {
		id.render(buffer, p.key)
	}
	for _, moment := range t.moments {
		moment.render(buffer, p)
	}
	for _, point := range t.points {
		point.render(buffer, p)
	}
	return buffer
}

// scramble is SplitMix64's output function, which is a bijection.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// chance is a number from 0 up to 1 that depends on its arguments alone.
func chance(a, b uint64) float64 { return float64(scramble(scramble(a)+b)>>11) / (1 << 53) }
