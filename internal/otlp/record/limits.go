package record

// The limits on what is stored. Each is far above real use.
const (
	MaxTextBytes = 4 << 20 // of one string, key or byte value
	MaxKeys      = 10_000  // of one map
)
