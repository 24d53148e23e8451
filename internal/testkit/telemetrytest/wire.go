package telemetrytest

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Within wraps protobuf in messages with these field numbers, the outermost first. It makes what pdata would not.
func Within(content []byte, fields ...protowire.Number) []byte {
	var heads [][]byte
	size := len(content)
	for _, field := range slices.Backward(fields) {
		head := protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.BytesType), uint64(size))
		heads, size = append(heads, head), size+len(head)
	}
	slices.Reverse(heads)
	return bytes.Join(append(heads, content), nil)
}
