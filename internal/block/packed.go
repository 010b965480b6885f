package block

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// frame maps words to small numbers: word = base + number<<shift, wrapping.
type frame struct {
	base         int64
	width, shift int
}

// span is the range of some words, and the bits in which any two differ.
type span struct {
	least, most int64
	differing   uint64
}

func spanOf(words []int64) span {
	if len(words) == 0 {
		return span{}
	}
	first := words[0]
	least, most, differing := first, first, int64(0)
	for _, word := range words {
		least, most = min(least, word), max(most, word)
		differing |= word ^ first
	}
	return span{least, most, uint64(differing)}
}

// frame returns the narrowest frame for the span. The shift drops low bits that
// all words share, as those of floats with short fractions do.
func (s span) frame() frame {
	shift := bits.TrailingZeros64(s.differing) & 63
	return frame{base: s.least, width: widthOf(uint64(s.most-s.least) >> shift), shift: shift}
}

// size returns about how many bytes n words take.
func (f frame) size(n int) int { return 3 + bits.Len64(uint64(f.base))/7 + (n*f.width+7)/8 }

// appendPacked appends words, all of which the frame must cover.
func appendPacked(dst []byte, words []int64, f frame) []byte {
	dst = binary.AppendVarint(append(dst, byte(f.width), byte(f.shift)), f.base)
	at, size := len(dst), (len(words)*f.width+7)/8
	dst = slices.Grow(dst, size+slack)[:at+size]
	out := memoryOf(dst)
	switch f.width {
	case 0:
	case 64:
		for i, word := range words {
			out.store(at+8*i, uint64(word-f.base)>>(f.shift&63))
		}
	default:
		var pending uint64
		filled := 0
		for _, word := range words {
			pending |= uint64(word-f.base) >> (f.shift & 63) << (filled & 63)
			filled += f.width
			out.store(at, pending)
			at += filled >> 3
			pending >>= filled & 56
			filled &= 7
		}
	}
	return dst
}

// appendTight appends words in their narrowest frame.
func appendTight(dst []byte, words []int64) []byte {
	return appendPacked(dst, words, spanOf(words).frame())
}

// packed reads what appendPacked wrote. Callers keep within its n words.
type packed struct {
	frame
	bits memory
}

// read takes n words from the cursor. They may be used only if it has not failed.
func (p *packed) read(c *cursor, n int) {
	p.width, p.shift, p.base = int(c.byte()), int(c.byte()), c.varint()
	if p.width > 56 && p.width != 64 || p.shift > 63 {
		c.failed = true
	}
	p.bits = memoryOf(c.take((n*p.width + 7) / 8))
}

func (p *packed) at(i int) int64 {
	bit := i * p.width
	return p.base + int64(p.bits.load(bit>>3)>>(bit&7)&lowBits(p.width)<<(p.shift&63))
}

// sum adds up the words from position from up to, but not including, to.
func (p *packed) sum(from, to int) int64 {
	in, width, mask, total := p.bits, p.width, lowBits(p.width), uint64(0)
	for bit, end := from*width, to*width; bit < end; bit += width {
		total += in.load(bit>>3) >> (bit & 7) & mask
	}
	return p.base*int64(to-from) + int64(total<<(p.shift&63))
}

// unpack fills dst with the first words.
func (p *packed) unpack(dst []int64) {
	in, base, width, mask, bit := p.bits, p.base, p.width, lowBits(p.width), 0
	if p.shift != 0 {
		for i := range dst {
			dst[i] = p.at(i)
		}
		return
	}
	for i := range dst {
		dst[i] = base + int64(in.load(bit>>3)>>(bit&7)&mask)
		bit += width
	}
}
