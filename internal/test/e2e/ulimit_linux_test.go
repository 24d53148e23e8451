package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

func plannedMemory(t *testing.T, s *tarntest.Server) (size bytesize.Size, source string) {
	found := regexp.MustCompile(`Tarn plans its memory.*"memory": "(.*)", "from": "(.*)"`).FindStringSubmatch(s.Log())
	require.NotNil(t, found)
	require.NoError(t, size.UnmarshalText([]byte(found[1])))
	return size, found[2]
}

func TestTheBudgetFollowsUlimit(t *testing.T) {
	t.Parallel()
	for flag, limit := range map[string]bytesize.Size{"-v": 3 * bytesize.GiB, "-d": 3 * bytesize.GiB / 2} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			s := tarntest.New(t)
			s.Env = []string{"TARN_MEMORY=64GiB"}
			s.Ulimit(flag, limit)
			s.Start()
			size, source := plannedMemory(t, s)
			require.Contains(t, source, "ulimit "+flag)
			require.Less(t, size, bytesize.GiB)

			sendLogs(s, "before")
			s.Nobody().Expect(tarntest.Query("SELECT length(replace(repeat('a', 1000000), 'a', repeat('b', 100000)))"), 422, "memory")
			sendLogs(s, "after")
			requireLogs(t, s, 2)
			s.Stop()
		})
	}
}

func TestAHopelessUlimitIsNamed(t *testing.T) {
	t.Parallel()
	for flag, limits := range map[string][]bytesize.Size{"-v": {512, 1400, 1800}, "-d": {256}} {
		for _, limit := range limits {
			s := tarntest.New(t)
			s.Ulimit(flag, limit*bytesize.MiB)
			require.Regexp(t, "^Error: ulimit "+flag+" is .* too little.*`ulimit "+flag+` \d+`, s.Fail())
		}
	}
}

func TestTheStatedMemoryCannotPassTheMachines(t *testing.T) {
	t.Parallel()
	s := tarntest.New(t)
	s.Env = []string{"TARN_MEMORY=1000TiB"}
	s.Start()
	_, source := plannedMemory(t, s)
	require.Regexp(t, "host|cgroup", source)
}
