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
			spare.Offsets, spare.Data = resize(spare.Offsets, len(order)+1), resize(spare.Data, len(v.Data)+cacheLine)
			picked.Offsets, picked.Data = append(spare.Offsets[:0], 0), spare.Data[:0]
		}
		runtime.KeepAlive(touch(v.Ints, cacheLine/8) + int64(touch(v.Offsets, cacheLine/4)) + int64(touch(v.Data, cacheLine)))
		picked.AppendPicked(v, order)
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
