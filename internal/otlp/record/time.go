package record

// Nanos is the time that was meant by one that was sent in seconds, milliseconds or microseconds.
// It knows those from 2001 to 2286, which as nanoseconds would all lie in 1970. It returns any other unchanged.
func Nanos(sent uint64) uint64 {
	switch {
	case sent >= 1e16:
		return sent
	case sent >= 1e15:
		return sent * 1e3
	case sent >= 1e12 && sent < 1e13:
		return sent * 1e6
	case sent >= 1e9 && sent < 1e10:
		return sent * 1e9
	default:
		return sent
	}
}
