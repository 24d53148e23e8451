package writer

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/catalog"
	"github.com/tarnhq/tarn/internal/table/rows"
)

func randomIdentities(random *rand.Rand, count int) []rows.Identity {
	identities := make([]rows.Identity, count)
	for i := range identities {
		binary.LittleEndian.PutUint64(identities[i][:], random.Uint64())
		binary.LittleEndian.PutUint64(identities[i][8:], random.Uint64())
	}
	return identities
}

func countHeld(t testing.TB, s *identitySet, identities []rows.Identity) (held int) {
	for _, id := range identities {
		found, err := s.has(id)
		if err != nil {
			t.Fatal(err)
		}
		if found {
			held++
		}
	}
	return held
}

func heldInMemory(s *identitySet) (bytes int) {
	for _, g := range s.generations {
		bytes += 8 * len(g.filter)
		for _, b := range g.buckets {
			bytes += identitySize * cap(b.identities)
		}
	}
	return bytes
}

func TestTheSetIsExactForTheWindowInFixedMemory(t *testing.T) {
	t.Parallel()
	const memory, perMinute = 64 << 10, 500
	random, directory := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	s := newIdentitySet(directory, memory)
	defer s.clear()
	var minutes [][]rows.Identity
	now := time.Now()
	for range 90 {
		now = now.Add(time.Minute)
		minutes = append(minutes, randomIdentities(random, perMinute))
		require.NoError(t, s.add(minutes[len(minutes)-1], now))
		require.LessOrEqual(t, heldInMemory(s), memory)
		require.Equal(t, perMinute, countHeld(t, s, minutes[max(0, len(minutes)-31)]), "those of half an hour ago")
	}
	s.forget(now.Add(-catalog.RetryWindow))
	for i, identities := range minutes {
		switch age := len(minutes) - 1 - i; {
		case age <= 30:
			require.Equal(t, perMinute, countHeld(t, s, identities), age)
		case age >= 40:
			require.Zero(t, countHeld(t, s, identities), age)
		}
	}
	require.Zero(t, countHeld(t, s, randomIdentities(random, 5000)))
	left, err := os.ReadDir(directory)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestTheSetLosesNothingWhileItsDiskFails(t *testing.T) {
	t.Parallel()
	random, directory := rand.New(rand.NewPCG(3, 4)), filepath.Join(t.TempDir(), "absent")
	s := newIdentitySet(directory, 0)
	defer s.clear()
	identities := randomIdentities(random, 1000)
	require.Error(t, s.add(identities[:999], time.Now()))
	require.NoError(t, os.Mkdir(directory, 0o700))
	require.NoError(t, s.add(identities[999:], time.Now()))
	require.Less(t, len(s.generations[0].buckets[0].identities), blockIdentities)
	require.Equal(t, 1000, countHeld(t, s, identities))
}

// BenchmarkIdentitySet looks up and adds a new request, after half an hour at 5,000 a second. The memory is that of TARN_MEMORY=2GiB.
func BenchmarkIdentitySet(b *testing.B) {
	random, now := rand.New(rand.NewPCG(5, 6)), time.Now()
	s := newIdentitySet(b.TempDir(), 30<<20)
	defer s.clear()
	for range 30 * 60 {
		now = now.Add(time.Second)
		require.NoError(b, s.add(randomIdentities(random, 5000), now))
	}
	for b.Loop() {
		now = now.Add(time.Second / 5000)
		identities := randomIdentities(random, 1)
		if countHeld(b, s, identities) > 0 || s.add(identities, now) != nil {
			b.Fatal("a new identity was not added")
		}
	}
	b.ReportMetric(float64(heldInMemory(s))/(1<<20), "MiB")
}
