package sidecar

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPairIsTwoNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var encoded []byte
		for range random.IntN(12) {
			encoded = binary.AppendUvarint(encoded, random.Uint64()>>(29+random.IntN(35)))
		}
		encoded = encoded[:len(encoded)-min(len(encoded), random.IntN(2))]
		for paired, single := (numbers{rest: encoded}), (numbers{rest: encoded}); len(single.rest) > 0; {
			first, second := paired.pair()
			require.Equal(t, []int64{single.next(), single.next()}, []int64{first, second})
			require.Equal(t, single, paired)
		}
	}
}
