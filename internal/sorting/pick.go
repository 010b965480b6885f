package sorting

import (
	"slices"

	"github.com/pbxtload/pbxtload/schema"
)

// appendPicked is Batch.AppendPicked for rows that are scattered over a large batch.
func appendPicked(dst, src *schema.Batch, rows []uint32) {
	for i := range dst.Columns {
		if to, from := &dst.Columns[i], &src.Columns[i]; to.InWords() {
			to.AppendPicked(from, rows)
		} else {
			for chunk := range slices.Chunk(rows, pickRows) {
				pickBytes(to, from, chunk)
			}
			pickNulls(to, from, rows)
		}
	}
}

const pickRows = 512

// pickBytes first finds all the values and then copies them. Neither loop waits for
// what it has loaded, so the cache misses of many rows overlap.
func pickBytes(dst, src *schema.Vector, rows []uint32) {
	const wide = 32 // a value up to this long is copied by one move of this size
	var starts [pickRows]uint32
	first := len(dst.Offsets)
	dst.Offsets = slices.Grow(dst.Offsets, len(rows))[:first+len(rows)]
	ends, offsets := dst.Offsets[first:][:len(rows)], src.Offsets
	at := uint32(len(dst.Data))
	size := at
	for i, row := range rows {
		start := offsets[row]
		size += offsets[row+1] - start
		starts[i], ends[i] = start, size
	}
	dst.Data = slices.Grow(dst.Data, int(size-at)+wide)[:size]
	to, from := dst.Data[:cap(dst.Data)], src.Data
	for i, end := range ends {
		if start := int(starts[i]); end-at <= wide && start+wide <= len(from) {
			value := [wide]byte(from[start : start+wide])
			*(*[wide]byte)(to[at : int(at)+wide]) = value
		} else {
			copy(to[at:end], from[start:])
		}
		at = end
	}
}

// pickNulls marks the NULLs among the rows that were just added to dst.
func pickNulls(dst, src *schema.Vector, rows []uint32) {
	if len(src.Nulls) == 0 {
		return
	}
	first := dst.Len() - len(rows)
	for i, row := range rows {
		if src.IsNull(int(row)) {
			dst.MarkNull(first + i)
		}
	}
}
