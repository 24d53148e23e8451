package record

import (
	"encoding/json"
	"slices"
	"strings"
)

// NotesKey is the attribute that says what a decoder mended in a record, as a JSON array of notes.
//
// As an attribute, the notes pass through processors, other collectors and `tarn import`, none of which has
// another place for them. The row builder takes it out again, so the stored row is the same by every way.
const NotesKey = "tarn.repairs"

// The repairs that only a decoder can make, since a record could not hold what was sent.
const (
	// IDSpelling is an id in base64, as the text of its hex digits, or without its leading zeros.
	IDSpelling = "id_spelling"
	// InvalidID is an id that spells none, and is left out.
	InvalidID = "invalid_id"
	// WrongType is a value of another type than its field has, which is kept as well as it can be.
	WrongType = "wrong_type"
	// InvalidValue is a value that cannot be read, and is left out.
	InvalidValue = "invalid_value"
)

// Note is one repair by a decoder.
type Note struct {
	Repair string `json:"repair"`
	// Field is OTLP's name for the part of the record.
	Field string `json:"field"`
	// Key is the attribute, if any.
	Key string `json:"key,omitempty"`
	// Original is the text that was sent, if it is short and says more than the stored value.
	Original string `json:"original,omitempty"`
}

func (n Note) isForeign() bool {
	const longerThanAnyField = 64
	known := n.Repair == IDSpelling || n.Repair == InvalidID || n.Repair == WrongType || n.Repair == InvalidValue
	return !known || len(n.Field) > longerThanAnyField || strings.Trim(n.Field, "abcdefghijklmnopqrstuvwxyz_") != ""
}

// AddNotes adds the attribute NotesKey.
func (v *Values) AddNotes(notes []Note) {
	text, _ := json.Marshal(notes) // strings cannot fail
	v.AddString(NotesKey, string(text))
}

// TakeNotes removes what AddNotes added, and returns it. Any other value under that key is the sender's own, and stays.
func (v *Values) TakeNotes() []Note {
	if !v.noted {
		return nil
	}
	return v.takeNotes()
}

func (v *Values) takeNotes() (taken []Note) {
	kept := v.List[:0]
	for at := 0; at < len(v.List); {
		end := Next(v.List, at)
		notes := parseNotes(&v.List[at])
		if notes == nil {
			kept = append(kept, v.List[at:end]...)
		}
		taken = append(taken, notes...)
		at = end
	}
	v.List = kept
	return taken
}

func parseNotes(value *Value) (notes []Note) {
	const longerThanAnyNotes = 128 << 10
	if value.Key != NotesKey || value.Kind != StringValue || len(value.Text) > longerThanAnyNotes {
		return nil
	}
	err := json.Unmarshal([]byte(value.Text), &notes)
	if err != nil || len(notes) == 0 || slices.ContainsFunc(notes, Note.isForeign) {
		return nil
	}
	return notes
}
