package otlpfile

import (
	"bytes"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

// FuzzCutFiles requires that a file which is cut anywhere gives the start of its requests, however its bytes arrive and are compressed.
func FuzzCutFiles(f *testing.F) {
	lines, messages := sample(f)
	f.Add([]byte{0, 1, 2, 1}, uint16(700), uint8(0))
	f.Add([]byte{2, 0}, uint16(65535), uint8(7))
	f.Fuzz(func(t *testing.T, picks []byte, cut uint16, form uint8) {
		var file []byte
		var want []string
		var ends []int
		for _, pick := range picks[:min(len(picks), 8)] {
			i := int(pick) % len(messages)
			switch form % 4 {
			case 0:
				file = append(file, framed(messages[i])...)
			case 1:
				file = append(file, framed(zstandard(messages[i]))...)
			case 2:
				file = append(file, framed([]byte(lines[i]))...)
			default:
				file = append(file, "\n"+lines[i]...)
			}
			ends = append(ends, len(file))
			if len(file) <= int(cut) {
				want = append(want, contents(t, mustRead(t, lines[i]))...)
			}
		}
		if len(want) == 0 {
			return // too little to tell the format by
		}
		file = file[:min(len(file), int(cut))]
		isWhole := len(bytes.TrimSuffix(file, []byte("\n"))) == ends[len(want)-1] && form%4 == 3 || len(file) == ends[len(want)-1]
		if form&4 != 0 {
			file = gzipped(file)
		}
		got, err := read(iotest.HalfReader(bytes.NewReader(file)))
		require.Equal(t, want, contents(t, got))
		require.Equal(t, isWhole, err == nil, "%v", err)
	})
}
