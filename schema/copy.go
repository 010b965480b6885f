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
	v.Offsets = slices.Grow(v.Offsets, len(rows))[:start+1+len(rows)]
	v.Data = gather(v.Data, v.Offsets[start+1:], src, rows)
}

// gather appends the picked strings to out and notes where each ends. A short one
// moves as 32 bytes, which costs less than finding how many to move.
func gather(out []byte, ends []uint32, src *Vector, rows []uint32) []byte {
	const half, step = 16, 32
	at, data, offsets := len(out), src.Data, src.Offsets
	for i, row := range rows {
		from := int(offsets[row])
		size := int(offsets[row+1]) - from
		if at+size+step > cap(out) {
			out = slices.Grow(out[:at], size+step)
		}
		if size <= step && from+step <= len(data) {
			to, value := out[at:at+step], data[from:from+step]
			*(*[half]byte)(to) = *(*[half]byte)(value)
			*(*[half]byte)(to[half:]) = *(*[half]byte)(value[half:])
		} else {
			copy(out[at:at+size], data[from:])
		}
		at += size
		ends[i] = uint32(at)
	}
	return out[:at]
}
