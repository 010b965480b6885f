//go:build !purego

package checksum

import "unsafe"

// field is a column of a group, as the assembly reads it.
type field struct {
	offsets *uint32
	data    *byte
	nulls   [maxGroupRows / nullsPerWord]uint64
}

//go:noescape
func joinFields(dst []byte, fields []field, ends []int) bool

//go:noescape
func joinMessages(dst []byte, fields []field, lengths []int, hole int) int

// describe returns false if a wide move from some value could leave its memory.
func (g *group) describe() bool {
	g.fields = g.fields[:0]
	for i := range g.texts {
		text := &g.texts[i]
		f := field{offsets: &text.Offsets[0], data: unsafe.SliceData(text.Data)}
		if end := int(text.Offsets[g.len()]); end == 0 {
			f.data = &noData[0]
		} else if end+wideMove > cap(text.Data) {
			return false
		}
		copy(f.nulls[:], text.Nulls)
		g.fields = append(g.fields, f)
	}
	return len(g.fields) > 0
}

var noData [wideMove]byte

// putAllFields is putFields for each row, unless it returns false.
func (g *group) putAllFields(dst []byte, ends []int) bool {
	return g.describe() && joinFields(dst, g.fields, ends)
}

// putAllMessages is putMessages, unless it returns false.
func (g *group) putAllMessages(dst []byte, lengths []int, hole int) (size int, ok bool) {
	if !g.describe() {
		return 0, false
	}
	return joinMessages(dst, g.fields, lengths, hole), true
}
