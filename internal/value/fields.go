package value

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/pbxtload/pbxtload/schema"
)

// Fields appends a column of texts: value i is data[starts[i]:ends[i]], or NULL if
// starts[i] > ends[i]. It stops at the first problem, and returns how many values
// came before it. An adjusted value is appended, but not counted.
func (p *Parser) Fields(v *schema.Vector, data []byte, starts, ends []uint32) (int, *Problem) {
	for i := 0; ; i++ {
		switch {
		case p.inWords && p.typ.Kind <= schema.Decimal && p.typ.Scale < 7:
			i += p.quickNumbers(v, data, starts[i:], ends[i:])
		case p.inWords:
			i += p.quickWords(v, data, starts[i:], ends[i:])
		case p.strings.isString && p.typ.Kind != schema.Binary:
			i += p.quickStrings(v, data, starts[i:], ends[i:])
		}
		if i == len(starts) {
			return i, nil
		}
		if starts[i] > ends[i] {
			v.AppendNull()
		} else if problem := p.Text(v, data[starts[i]:ends[i]]); problem != nil {
			return i, problem
		}
	}
}

// The quick functions append fields up to the first unusual one, and return how many.

func (p *Parser) quickWords(v *schema.Vector, data []byte, starts, ends []uint32) int {
	before := len(v.Ints)
	v.Ints = slices.Grow(v.Ints, len(starts))
	words, ends := v.Ints[before:][:len(starts)], ends[:len(starts)]
	i := 0
	for ; i < len(starts); i++ {
		var ok bool
		if starts[i] > ends[i] {
			words[i] = 0
			v.MarkNull(before + i)
		} else if words[i], ok = p.quick(p, data[starts[i]:ends[i]]); !ok {
			break
		}
	}
	v.Ints = v.Ints[:before+i]
	return i
}

// quickNumbers is quickWords for integers and decimals. It reads a short positive number that
// has all its decimals from the eight bytes that end with it, where the point is in a known place.
func (p *Parser) quickNumbers(v *schema.Vector, data []byte, starts, ends []uint32) int {
	before := len(v.Ints)
	v.Ints = slices.Grow(v.Ints, len(starts))
	words, ends := v.Ints[before:][:len(starts)], ends[:len(starts)]
	var point, whole uint64 // masks of the point's byte and of those before it
	shortest := 1
	if scale := p.typ.Scale; scale > 0 {
		point, whole, shortest = 0xFF<<(56-8*scale), 1<<(56-8*scale)-1, scale+1
	}
	const asciiPoints = 0x2E2E2E2E2E2E2E2E
	i, most, pattern := 0, p.most, asciiZeros&^point|asciiPoints&point
	for ; i < len(starts); i++ {
		var ok bool
		start, end := int(starts[i]), int(ends[i])
		if size := end - start; size >= shortest && size <= 8 && end >= 8 {
			foreign := (64 - 8*size) & 63
			digits := (binary.LittleEndian.Uint64(data[end-8:end]) ^ pattern) >> foreign << foreign
			if number := eightDigits(digits&^whole | digits&whole<<8); nonDigits(digits)|digits&point == 0 && number <= most {
				words[i] = int64(number)
				continue
			}
		}
		if start > end {
			words[i] = 0
			v.MarkNull(before + i)
		} else if words[i], ok = p.quick(p, data[start:end]); !ok {
			break
		}
	}
	v.Ints = v.Ints[:before+i]
	return i
}

// quickStrings moves short strings as 32 bytes, which costs less than finding how many to move.
func (p *Parser) quickStrings(v *schema.Vector, data []byte, starts, ends []uint32) int {
	const step = 32
	limits, isText, isChar := &p.strings, p.typ.IsText(), p.typ.Kind == schema.Char
	if isText && !limits.holdsASCII {
		return 0
	}
	before := v.Len()
	v.Offsets = slices.Grow(v.Offsets, len(starts))
	offsets, ends := v.Offsets[before+1:][:len(starts)], ends[:len(starts)]
	out, at, i := v.Data[:cap(v.Data)], len(v.Data), 0
	for ; i < len(starts); i++ {
		start, end := int(starts[i]), int(ends[i])
		if start > end {
			v.MarkNull(before + i)
			offsets[i] = uint32(at)
			continue
		}
		size := end - start
		if size > limits.asciiBytes || isChar && size > 0 && data[end-1] == ' ' {
			break
		}
		if at+size+step > len(out) {
			out = slices.Grow(out[:at], size+step)
			out = out[:cap(out)]
		}
		seen := uint64(highBits)
		if size <= step && start+step <= len(data) {
			seen = move32((*[step]byte)(out[at:]), (*[step]byte)(data[start:]), &leadingBytes[size])
		} else {
			copy(out[at:], data[start:end])
		}
		if seen&highBits != 0 && isText && !p.Keeps(data[start:end]) {
			break
		}
		at += size
		offsets[i] = uint32(at)
	}
	v.Data, v.Offsets = out[:at], v.Offsets[:before+1+i]
	return i
}

// Keeps reports whether a text column is certain to store UTF-8 text as it is, given that it
// has no more bytes than the column's length and, for CHAR, no trailing space.
func (p *Parser) Keeps(text []byte) bool {
	limits := &p.strings
	switch {
	case limits.holdsAll:
		return utf8.Valid(text)
	case p.typ.Kind == schema.Text && limits.charset.MaxBytes() > 1 && !limits.charset.IsUTF8():
		return IsASCII(text) // its length counts bytes, which it may have more of than UTF-8
	default:
		return limits.holdsASCII && limits.charset.HoldsValid(text)
	}
}

// leadingBytes has, for each length, the masks of so many of 32 bytes.
var leadingBytes = func() (masks [33][4]uint64) {
	for length := range masks {
		for i := range length {
			masks[length][i/8] |= 0xFF << (8 * (i % 8))
		}
	}
	return masks
}()

// move32 copies 32 bytes and returns the OR of their words under the masks.
func move32(dst, src *[32]byte, masks *[4]uint64) uint64 {
	*(*[16]byte)(dst[:]) = [16]byte(src[:16])
	*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
	return binary.LittleEndian.Uint64(src[:])&masks[0] | binary.LittleEndian.Uint64(src[8:])&masks[1] |
		binary.LittleEndian.Uint64(src[16:])&masks[2] | binary.LittleEndian.Uint64(src[24:])&masks[3]
}
