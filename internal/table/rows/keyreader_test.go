package rows

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKeyReaderAgreesWithMembers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := []string{``, `a`, `ab`, `a\"`, `a\":`, `a\\`, `b`}
	values := []string{`1`, `"\"a\":"`, `{"a":1,"b":[2,"}"]}`, `""`, `null`}
	reader := KeyReader[string]{Describe: strings.Clone}
	for i := range 3 * maxKnownKeys {
		var members, want, got []string
		for _, key := range append(keys, fmt.Sprint("id", i)) {
			if random.IntN(2) == 0 {
				members = append(members, `"`+key+`":`+values[random.IntN(len(values))])
			}
		}
		object := "{" + strings.Join(members, ",") + "}"
		for key, value := range Members(object) {
			want = append(want, key, value)
		}
		for key, value := range reader.Members(object) {
			got = append(got, key, value)
		}
		require.Len(t, want, 2*len(members))
		require.Equal(t, want, got, object)
	}
	require.LessOrEqual(t, len(reader.known), maxKnownKeys)
}
