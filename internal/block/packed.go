package block

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pbxtload/pbxtload/internal/simd"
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

func spanOf(words []int64) (s span) {
	if len(words) > 0 {
		s.least, s.most, s.differing = simd.Span(words)
	}
	return s
}

// frame returns the narrowest frame for the span. The shift drops low bits that
// all words share, as those of floats with short fractions do.
func (s span) frame() frame {
	shift := bits.TrailingZeros64(s.differing) & 63
	return frame{base: s.least, width: widthOf(uint64(s.most-s.least) >> shift), shift: shift}
}

// size returns about how many bytes n words take.
func (f frame) size(n int) int { return 3 + bits.Len64(uint64(f.base))/7 + (n*f.width+7)/8 }

func (f frame) wide() simd.Frame { return simd.Frame{Base: f.base, Width: f.width, Shift: f.shift} }

// quadWidth is the most bits at which four numbers fit one load or store.
const quadWidth = 14

// appendPacked appends words, all of which the frame must cover.
func appendPacked(dst []byte, words []int64, f frame) []byte {
	dst = binary.AppendVarint(append(dst, byte(f.width), byte(f.shift)), f.base)
	start, size := len(dst), (len(words)*f.width+7)/8
	dst = slices.Grow(dst, size+slack)[:start+size]
	done := f.wide().Pack(dst[start:], words)
	words = words[done:]
	switch out := dst[start+done/8*f.width:]; {
	case f.width == 0 || len(words) == 0:
	case f.width == 64:
		for i, word := range words {
			binary.LittleEndian.PutUint64(out[8*i:], uint64(word-f.base)>>f.shift)
		}
	case f.width <= quadWidth && f.shift == 0 && len(words) >= 8:
		whole := len(words) &^ 7
		packNarrow(memoryOf(out), words[:whole], f.base, f.width)
		pack(memoryOf(out[whole/8*f.width:]), words[whole:], f)
	default:
		pack(memoryOf(out), words, f)
	}
	return dst
}

func pack(out memory, words []int64, f frame) {
	var pending uint64
	at, filled := 0, 0
	for _, word := range words {
		pending |= uint64(word-f.base) >> (f.shift & 63) << (filled & 63)
		filled += f.width
		out.store(at, pending)
		at += filled >> 3
		pending >>= filled & 56
		filled &= 7
	}
}

// packNarrow takes eight words at a time, which fill exactly width bytes.
func packNarrow(out memory, words []int64, base int64, width int) {
	width &= 63
	bases := ((base<<width+base)<<width+base)<<width + base
	// The second four start in the middle of a byte if the width is odd.
	half, nibble := width>>1, int64(1)<<(4*(width&1))
	for at := 0; len(words) >= 8; words, at = words[8:], at+width {
		first := ((words[3]<<width+words[2])<<width+words[1])<<width + words[0] - bases
		second := ((words[7]<<width+words[6])<<width+words[5])<<width + words[4] - bases
		out.store(at, uint64(first))
		out.store(at+half, uint64(second*nibble|first>>(8*half&63)))
	}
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
	// A lookup reads several of these headers, so they are parsed in one go.
	rest := c.rest
	if len(rest) < 3 {
		c.failed = true
		return
	}
	width, shift := int(rest[0]), int(rest[1])
	base, baseSize := binary.Varint(rest[2:])
	start := 2 + baseSize
	end := start + (n*width+7)>>3
	if baseSize <= 0 || end > len(rest) || width > 56 && width != 64 || shift > 63 {
		c.failed = true
		return
	}
	p.base, p.width, p.shift, p.bits, c.rest = base, width, shift, memoryOf(rest[start:]), rest[end:]
}

func (p *packed) at(i int) int64 {
	bit := i * p.width
	return p.base + int64(p.bits.load(bit>>3)>>(bit&7)&lowBits(p.width)<<(p.shift&63))
}

// sum adds up the words from position from up to, but not including, to.
func (p *packed) sum(from, to int) int64 {
	in, width, mask, total := p.bits, p.width, lowBits(p.width), uint64(0)
	bit, end := from*width, to*width
	for ; width <= quadWidth && bit+4*width < end; bit += 4 * width {
		a, b, c, d := quad(in, bit, width)
		total += a&mask + b&mask + c&mask + d&mask
	}
	for ; bit < end; bit += width {
		total += in.load(bit>>3) >> (bit & 7) & mask
	}
	return p.base*int64(to-from) + int64(total<<(p.shift&63))
}

// quad returns words whose low bits are the four numbers from the given bit on.
func quad(in memory, bit, width int) (a, b, c, d uint64) {
	a = in.load(bit>>3) >> (bit & 7)
	b = a >> (width & 63)
	c = b >> (width & 63)
	return a, b, c, c >> (width & 63)
}

// unpack fills dst with the first words.
func (p *packed) unpack(dst []int64) {
	done := p.wide().Unpack(dst, p.bits.bytes(len(dst)/8*p.width+slack))
	if p.shift != 0 {
		for i := done; i < len(dst); i++ {
			dst[i] = p.at(i)
		}
		return
	}
	in, base, width, mask, bit := p.bits, p.base, p.width, lowBits(p.width), done*p.width
	dst = dst[done:]
	for ; width <= quadWidth && len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
		a, b, c, d := quad(in, bit, width)
		dst[0], dst[1], dst[2], dst[3] = base+int64(a&mask), base+int64(b&mask), base+int64(c&mask), base+int64(d&mask)
	}
	for i := range dst {
		dst[i] = base + int64(in.load(bit>>3)>>(bit&7)&mask)
		bit += width
	}
}
