package engine

import (
	"encoding/binary"

	"github.com/pbxtload/pbxtload/engine/internal/ordered"
	"github.com/pbxtload/pbxtload/schema"
)

// A transaction's log record is a series of entries: a tag, a length and that many bytes.
const (
	// tagTable names the table of the entries that follow, by two entries of its own.
	tagTable = iota
	// tagPut and tagDelete hold a value for each stored column. A deleted row has only its key.
	tagPut
	tagDelete
)

func appendEntry(record []byte, tag byte, body []byte) []byte {
	return append(binary.AppendUvarint(append(record, tag), uint64(len(body))), body...)
}

// nextEntry returns ok false if the record is malformed.
func nextEntry(record []byte) (tag byte, body, rest []byte, ok bool) {
	size, n := binary.Uvarint(record[1:])
	if n <= 0 || size > uint64(len(record)-1-n) {
		return 0, nil, nil, false
	}
	return record[0], record[1+n:][:size], record[1+n:][size:], true
}

// encodeRow writes 0 for NULL, 1 and a varint for a word, or the length plus 1 and the bytes.
func encodeRow(dst []byte, columns []schema.Vector, row int) []byte {
	for i := range columns {
		switch v := &columns[i]; {
		case v.IsNull(row):
			dst = append(dst, 0)
		case v.InWords():
			dst = binary.AppendVarint(append(dst, 1), v.Ints[row])
		default:
			value := v.Bytes(row)
			dst = append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
		}
	}
	return dst
}

// decodeRow appends an encoded row to columns, and reports whether it was well formed.
func decodeRow(columns []schema.Vector, data []byte) bool {
	for i := range columns {
		head, n := binary.Uvarint(data)
		if n <= 0 || head > uint64(len(data)-n)+1 {
			return false
		}
		switch v, rest := &columns[i], data[n:]; {
		case head == 0:
			v.AppendNull()
			data = rest
		case v.InWords():
			word, n := binary.Varint(rest)
			if n <= 0 {
				return false
			}
			v.Ints = append(ordered.Doubled(v.Ints, 1), word)
			data = rest[n:]
		default:
			v.Data = append(ordered.Doubled(v.Data, int(head-1)), rest[:head-1]...)
			v.EndValue()
			data = rest[head-1:]
		}
	}
	return len(data) == 0
}

func encodeName(name schema.Name) []byte {
	return appendEntry(appendEntry(nil, 0, []byte(name.Database)), 0, []byte(name.Table))
}

func decodeName(body []byte) (name schema.Name) {
	for _, part := range []*string{&name.Database, &name.Table} {
		if len(body) > 0 {
			var text []byte
			_, text, body, _ = nextEntry(body)
			*part = string(text)
		}
	}
	return name
}
