package record

// Nanos is the time that was meant by one that was sent in seconds, milliseconds or microseconds.
// It knows those from 2010 to 2099, which as nanoseconds would all lie in January 1970. It returns any other unchanged.
func Nanos(sent uint64) uint64 {
	const year2010, year2100 = 1_262_304_000, 4_102_444_800
	for perSecond := uint64(1); perSecond < 1e9 && sent < year2100*1e6; perSecond *= 1e3 {
		if sent >= year2010*perSecond && sent < year2100*perSecond {
			return sent * (1e9 / perSecond)
		}
	}
	return sent
}

// OtherNanos is Nanos for another of a record's times, given its own in nanoseconds. If that lies before 2001, its clock
// may count from its start, and so may this one.
func OtherNanos(sent, own uint64) uint64 {
	const year2001 = 1e18
	if own >= year2001 || own == 0 {
		return Nanos(sent)
	}
	return sent
}
