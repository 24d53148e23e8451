package documents

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

type fuzzedSpec struct {
	Title  string            `json:"title"`
	Size   int               `json:"size,omitempty"`
	On     bool              `json:"on,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Parts  []fuzzedSpec      `json:"parts,omitempty"`
}

// FuzzFile requires that whatever is read from YAML or JSON reads the same from its own JSON, as an export does.
func FuzzFile(f *testing.F) {
	f.Add([]byte("title: &a one\nsize: 3\nlabels: {b: *a}\nparts:\n  - &p {title: 2, on: true}\n  - <<: *p\n---\n- title: |\n    two\n"))
	f.Add([]byte(`[{"title": "\u00e9\ud83e\udd86", "size": 1e2, "parts": [{"title": ""}]}] {"title": "b"}`))
	f.Add([]byte("\xff\xfet\x00i\x00t\x00l\x00e\x00:\x00 \x00a\x00"))
	f.Fuzz(func(t *testing.T, content []byte) {
		documents, err := parse(content)
		if err != nil {
			return
		}
		for _, document := range documents {
			spec, _, err := decode[fuzzedSpec](document, false)
			if err != nil {
				continue
			}
			text, err := json.Marshal(spec)
			require.NoError(t, err)
			exported, err := parse(text)
			require.NoError(t, err)
			again, _, err := decode[fuzzedSpec](exported[0], false)
			require.NoError(t, err)
			textAgain, err := json.Marshal(again)
			require.NoError(t, err)
			require.Equal(t, string(text), string(textAgain))
		}
	})
}
