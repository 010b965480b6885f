package sorting

import (
	"runtime"
	"slices"

	"github.com/pbxtload/pbxtload/schema"
)

// reorder puts the rows of b in the given order. It takes one whole column at a time and
// reads that through first, so that the scattered reads hit the cache. For a run of
// some megabytes this is three times as fast as picking a batch of rows at a time.
func reorder(b *schema.Batch, order []uint32, spare *schema.Vector) {
	if slices.IsSorted(order) {
		return
	}
	for i := range b.Columns {
		v := &b.Columns[i]
		picked := schema.Vector{Nulls: spare.Nulls[:0]}
		if v.InWords() {
			spare.Ints = resize(spare.Ints, len(order))
			picked.Ints = spare.Ints[:0]
		} else {
			spare.Offsets, spare.Data = resize(spare.Offsets, len(order)+1), resize(spare.Data, len(v.Data)+wideMove)
			picked.Offsets, picked.Data = append(spare.Offsets[:0], 0), spare.Data[:0]
		}
		runtime.KeepAlive(touch(v.Ints, cacheLine/8) + int64(touch(v.Offsets, cacheLine/4)) + int64(touch(v.Data, cacheLine)))
		pickColumn(&picked, v, order)
		copy(v.Ints, picked.Ints)
		copy(v.Offsets, picked.Offsets)
		copy(v.Data, picked.Data)
		v.Nulls, spare.Nulls = picked.Nulls, v.Nulls
	}
}

const cacheLine = 64

// touch reads every stride'th element. The sum only keeps the reads from being dropped.
func touch[T int64 | uint32 | byte](s []T, stride int) (sum T) {
	for i := 0; i < len(s); i += stride {
		sum += s[i]
	}
	return sum
}

// appendPicked is Batch.AppendPicked for rows that are scattered over a large batch.
func appendPicked(dst, src *schema.Batch, rows []uint32) {
	for i := range dst.Columns {
		pickColumn(&dst.Columns[i], &src.Columns[i], rows)
	}
}

func pickColumn(dst, src *schema.Vector, rows []uint32) {
	if dst.InWords() {
		dst.AppendPicked(src, rows)
		return
	}
	for chunk := range slices.Chunk(rows, pickRows) {
		pickBytes(dst, src, chunk)
	}
	pickNulls(dst, src, rows)
}

const (
	pickRows = 512
	// wideMove is the longest value that is copied by one move of this size.
	wideMove = 16
)

// pickBytes first finds all the values and then copies them. Neither loop waits for
// what it has loaded, so the cache misses of many rows overlap.
func pickBytes(dst, src *schema.Vector, rows []uint32) {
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
	dst.Data = slices.Grow(dst.Data, int(size-at)+wideMove)[:size]
	to, from := dst.Data[:cap(dst.Data)], src.Data
	for i, end := range ends {
		if start := int(starts[i]); end-at <= wideMove && start+wideMove <= len(from) {
			value := [wideMove]byte(from[start : start+wideMove])
			*(*[wideMove]byte)(to[at : int(at)+wideMove]) = value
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
