package demo

import (
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// fields alternates keys and values. Unlike a Go map it keeps its order, and so the output its bytes.
type fields []any

func (f fields) putInto(attributes pcommon.Map) {
	for i := 0; i < len(f); i += 2 {
		key := f[i].(string)
		switch value := f[i+1].(type) {
		case string:
			attributes.PutStr(key, value)
		case int:
			attributes.PutInt(key, int64(value))
		case float64:
			attributes.PutDouble(key, value)
		case bool:
			attributes.PutBool(key, value)
		case []string:
			list := attributes.PutEmptySlice(key)
			for _, item := range value {
				list.AppendEmpty().SetStr(item)
			}
		case fields:
			value.putInto(attributes.PutEmptyMap(key))
		default:
			panic(fmt.Sprintf("demo: attribute %s has the unsupported type %T", key, value))
		}
	}
}
