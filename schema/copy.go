package schema

import (
	"math/bits"
	"slices"
)

// AppendRange adds src's values from position from up to, but not including, to.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	shift := v.Len() - from
	for word := from >> 6; word < len(src.Nulls) && word<<6 < to; word++ {
		for rest := src.Nulls[word]; rest != 0; rest &= rest - 1 {
			if i := word<<6 + bits.TrailingZeros64(rest); i >= from && i < to {
				v.MarkNull(i + shift)
			}
		}
	}
	if v.InWords() {
		v.Ints = append(v.Ints, src.Ints[from:to]...)
		return
	}
	move := uint32(len(v.Data)) - src.Offsets[from]
	v.Data = append(v.Data, src.Data[src.Offsets[from]:src.Offsets[to]]...)
	start := len(v.Offsets)
	v.Offsets = append(v.Offsets, src.Offsets[from+1:to+1]...)
	added := v.Offsets[start:]
	for i := range added {
		added[i] += move
	}
}

// AppendPicked adds src's values at the given positions, in that order.
func (v *Vector) AppendPicked(src *Vector, rows []uint32) {
	start := v.Len()
	if src.HasNulls() {
		for i, row := range rows {
			if src.IsNull(int(row)) {
				v.MarkNull(start + i)
			}
		}
	}
	if v.InWords() {
		v.Ints = slices.Grow(v.Ints, len(rows))[:start+len(rows)]
		added := v.Ints[start:]
		for i, row := range rows {
			added[i] = src.Ints[row]
		}
		return
	}
	v.Offsets = slices.Grow(v.Offsets, len(rows))
	for _, row := range rows {
		v.AppendBytes(src.Bytes(int(row)))
	}
}
