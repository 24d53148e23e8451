package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarnhq/tarn/internal/query/filter"
	"github.com/tarnhq/tarn/internal/storage/pages"
	"github.com/tarnhq/tarn/internal/table/rows"
	"github.com/tarnhq/tarn/internal/table/schema"
)

// value is to pages what a Field is to SQL. Its text may share a page's memory.
type value struct {
	kind valueKind
	text string
	word int64
}

type valueKind uint8

const (
	absentValue valueKind = iota
	nullValue
	textValue // booleans too
	integerValue
	doubleValue
	compoundValue
)

func storedValue(stored string) value {
	switch stored[0] {
	case '"':
		if strings.IndexByte(stored, '\\') >= 0 {
			return value{kind: textValue, text: gjson.Parse(stored).Str}
		}
		return value{kind: textValue, text: stored[1 : len(stored)-1]}
	case 't', 'f':
		return value{kind: textValue, text: stored}
	case 'n':
		return value{kind: nullValue}
	case '{', '[':
		return value{kind: compoundValue}
	}
	if n, err := strconv.ParseInt(stored, 10, 64); err == nil {
		return value{kind: integerValue, word: n}
	}
	f, _ := strconv.ParseFloat(stored, 64) // nothing else is stored
	return value{kind: doubleValue, word: rows.FloatWord(f)}
}

// asNumber is a Field's Number and Integer.
type asNumber struct {
	double              float64
	integer             int64
	isNumber, isInteger bool
}

func (b *block) numberOf(v value) (n asNumber) {
	switch v.kind {
	case integerValue:
		return asNumber{float64(v.word), v.word, true, true}
	case doubleValue:
		return asNumber{double: rows.WordFloat(v.word), isNumber: true}
	case textValue:
		if v.text == "" || v.text[0] > '9' || !number.MatchString(v.text) {
			return n
		}
		var err error
		if n.double, err = strconv.ParseFloat(v.text, 64); err != nil {
			b.fail(ErrNeedsSQL) // it is beyond the doubles
		}
		n.integer, err = strconv.ParseInt(v.text, 10, 64)
		n.isNumber, n.isInteger = true, err == nil
	}
	return n
}

// origin is a column in which a key's value may be.
type origin struct {
	column       string
	valueAt      func(*pages.Values, int32) value
	holdsObjects bool
}

func typedOrigin(column, sqlType string) origin {
	return origin{column: column, valueAt: func(v *pages.Values, ref int32) value {
		switch sqlType {
		case "VARCHAR":
			return value{kind: textValue, text: v.View(ref)}
		case "BOOLEAN":
			return value{kind: textValue, text: strconv.FormatBool(v.Words[ref] != 0)}
		case "DOUBLE":
			return value{kind: doubleValue, word: v.Words[ref]}
		}
		return value{kind: integerValue, word: v.Words[ref]}
	}}
}

func memberOrigin(column, key string) origin {
	n, suited := needle{text: string(rows.AppendJSONString(nil, key)) + ":"}, false
	escapedKey := n.text[1 : len(n.text)-2]
	// A quote that ends a string is followed by one of these, so before any other key it begins one.
	isUnmistakable := !strings.ContainsAny(n.text[1:2], `,:]}"`)
	return origin{column, func(v *pages.Values, ref int32) value {
		if !suited {
			n, suited = n.suitedTo(v.All()), true
		}
		object := v.View(ref)
		at := n.index(object, n.text[n.rare])
		if at < 0 {
			return value{}
		}
		if isUnmistakable && object[at-1] != '\\' && strings.IndexByte(object[1:at], '{') < 0 { // it is not nested, so the members before can be skipped
			object = object[at-1:]
		}
		for name, stored := range rows.Members(object) {
			if name == escapedKey {
				return storedValue(stored)
			}
		}
		return value{}
	}, true}
}

// origins is Source.Field for pages. Of two, the first that has the key counts.
func (b *block) origins(key filter.Key) (found []origin) {
	if c := ColumnOf(b.table, key); c != nil {
		return []origin{typedOrigin(c.Name, c.SQLType())}
	}
	for _, object := range []*schema.Column{b.table.Attributes, b.table.Resource} {
		switch promoted, mayHave := b.layout().Find(object, key.Name); {
		case promoted != nil:
			found = append(found, typedOrigin(promoted.Column, promoted.Type))
		case mayHave:
			found = append(found, memberOrigin(object.Name, key.Name))
		}
	}
	return found
}

// passing selects the rows that have a key, with a value that passes a test.
// A hint is text that each object with such a value has, and is likelier to be rare than the key.
func (b *block) passing(key filter.Key, selected []int32, hint string, test func(*block, value) bool) (passed []int32) {
	keep := func(o origin, selected []int32, hint string, test func(*block, value) bool) []int32 {
		if hint != "" && o.holdsObjects {
			selected = b.containing(o.column, needle{text: hint}, selected)
		}
		return b.keep(o.column, selected, func(values *pages.Values, ref int32) bool {
			v := o.valueAt(values, ref)
			return v.kind != absentValue && test(b, v)
		})
	}
	for _, o := range slices.Backward(b.origins(key)) {
		overruled := keep(o, passed, "", func(*block, value) bool { return true })
		passed = b.union(b.without(passed, overruled), keep(o, selected, hint, test))
	}
	return passed
}
