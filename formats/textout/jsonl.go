package textout

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"

	"github.com/pbxtload/pbxtload/internal/value"
	"github.com/pbxtload/pbxtload/schema"
)

// JSONL writes one object for each row. Numbers keep their exact digits, and binary
// values are base64. Dates, JSON columns, NaN and infinities are strings.
func JSONL(ctx context.Context, w io.Writer, table *schema.Table, rows schema.Rows, o Options) error {
	object := layout{null: "null", end: "}\n"}
	separator := byte('{')
	for i := range table.Columns {
		key := value.AppendJSONString([]byte{separator}, []byte(table.Columns[i].Name))
		object.fields = append(object.fields, field{before: string(key) + ":", encode: jsonEncoder(&table.Columns[i].Type)})
		separator = ','
	}
	return writeRows(ctx, w, table.Types(), rows, o, func(c *chunk) error {
		for row := range c.rows {
			c.appendRow(&object, row)
		}
		return nil
	})
}

func jsonEncoder(t *schema.Type) encoder {
	switch {
	case t.Kind == schema.Float || t.Kind == schema.Double:
		return appendJSONFloat
	case t.IsNumber():
		return nil
	case t.Kind == schema.Year:
		return appendJSONYear
	case isTemporal(t):
		return func(dst, text []byte) []byte { return appendBetween(dst, text, '"') }
	case t.IsBinary():
		return appendBase64
	default:
		return value.AppendJSONString
	}
}

func appendJSONFloat(dst, text []byte) []byte {
	if isFinite(text) {
		return append(dst, text...)
	}
	return value.AppendJSONString(dst, text)
}

// appendJSONYear drops the leading zeros of 0000, which JSON does not allow.
func appendJSONYear(dst, text []byte) []byte {
	last := len(text) - 1
	return append(append(dst, bytes.TrimLeft(text[:last], "0")...), text[last])
}

func appendBase64(dst, raw []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw), '"')
}
