package schema

import "slices"

// Vector is one column of a Batch, laid out as in Arrow. It holds either words or
// byte strings, as Type.InWords says. A NULL takes a slot too: 0, or no bytes.
type Vector struct {
	Ints []int64
	// Offsets is nil for words. Otherwise it starts with 0, and value i is
	// Data[Offsets[i]:Offsets[i+1]].
	Offsets []uint32
	Data    []byte
	// Nulls has bit i%64 of word i/64 set if value i is NULL. It may stop after
	// the last NULL, so that columns without any pay nothing.
	Nulls []uint64
}

// InWords reports whether the values are in Ints.
func (v *Vector) InWords() bool { return v.Offsets == nil }

// Len returns the number of values.
func (v *Vector) Len() int {
	if v.InWords() {
		return len(v.Ints)
	}
	return len(v.Offsets) - 1
}

// Size returns the bytes that the values take.
func (v *Vector) Size() int {
	return 8*len(v.Ints) + 4*len(v.Offsets) + len(v.Data) + 8*len(v.Nulls)
}

// Reset empties the vector and makes it one of words or of bytes, keeping its memory.
func (v *Vector) Reset(inWords bool) {
	v.Ints, v.Data, v.Nulls = v.Ints[:0], v.Data[:0], v.Nulls[:0]
	if inWords {
		v.Offsets = nil
	} else {
		v.Offsets = append(v.Offsets[:0], 0)
	}
}

// Bytes returns value i, which stays valid until the vector changes.
func (v *Vector) Bytes(i int) []byte { return v.Data[v.Offsets[i]:v.Offsets[i+1]] }

// IsNull reports whether value i is NULL.
func (v *Vector) IsNull(i int) bool {
	word := i >> 6
	return word < len(v.Nulls) && v.Nulls[word]>>(i&63)&1 != 0
}

// HasNulls reports whether any value is NULL.
func (v *Vector) HasNulls() bool {
	return slices.ContainsFunc(v.Nulls, func(word uint64) bool { return word != 0 })
}

// MarkNull flags slot i, which must hold 0 or no bytes, as NULL.
func (v *Vector) MarkNull(i int) {
	for len(v.Nulls) <= i>>6 {
		v.Nulls = append(v.Nulls, 0)
	}
	v.Nulls[i>>6] |= 1 << (i & 63)
}

// AppendInt adds a word.
func (v *Vector) AppendInt(word int64) { v.Ints = append(v.Ints, word) }

// AppendBytes adds a copy of value.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	v.EndValue()
}

// EndValue makes a value of the bytes appended to Data since the last one.
func (v *Vector) EndValue() { v.Offsets = append(v.Offsets, uint32(len(v.Data))) }

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.MarkNull(v.Len())
	if v.InWords() {
		v.AppendInt(0)
	} else {
		v.EndValue()
	}
}

// Truncate keeps the first n values, and drops bytes of a value not yet ended.
func (v *Vector) Truncate(n int) {
	if v.InWords() {
		v.Ints = v.Ints[:n]
	} else {
		v.Offsets, v.Data = v.Offsets[:n+1], v.Data[:v.Offsets[n]]
	}
	if word := n >> 6; word < len(v.Nulls) {
		v.Nulls = v.Nulls[:word+1]
		v.Nulls[word] &= 1<<(n&63) - 1
	}
}
