package block

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pbxtload/pbxtload/internal/simd"
	"github.com/pbxtload/pbxtload/schema"
)

// patience is the blocks in a row for which a column's terms may fail before they are given up.
const patience = 16

// appendGlossed appends a code for each value, and then the values that are no terms. It
// appends nothing if the column has drifted so far from its sample that this does not pay.
func appendGlossed(dst []byte, values byteStrings, f *finder, l *learner, s *scratch) (out []byte, ok bool) {
	if f == nil || f.failures.Load() >= patience {
		return dst, false
	}
	codes, missed := f.find(values, s)
	s.own.Reset(false)
	for k, i := range missed {
		codes[i] = int64(f.terms.count() + k)
		s.own.AppendBytes(values.at(int(i)))
	}
	start := len(dst)
	dst = appendCount(dst, len(missed))
	header := len(dst)
	dst, codesID := appendWords(extend(dst, 4), codes, dense, s)
	codesSize, ownID := len(dst)-header-4, bytesRaw
	if len(missed) > 0 {
		dst, ownID = appendAlone(dst, byteStrings{s.own.Offsets, s.own.Data}, l, s)
	}
	if float64(len(dst)-start) > f.bytesAlone*float64(len(codes)) {
		f.failures.Add(1)
		return dst[:start], false
	}
	f.failures.Store(0)
	dst[header], dst[header+1] = byte(codesID), byte(ownID)
	binary.LittleEndian.PutUint16(dst[header+2:], uint16(codesSize))
	return dst, true
}

// glossed reads what appendGlossed wrote.
type glossed struct {
	terms          byteStrings
	ownCount       int
	codesID, ownID codec
	codes, own     []byte
}

func (g *glossed) read(body []byte, n int, terms byteStrings) bool {
	c := cursor{rest: body}
	g.terms, g.ownCount = terms, c.number(2)
	g.codesID, g.ownID = codec(c.byte()), codec(c.byte())
	g.codes = c.take(c.count(math.MaxUint16))
	g.own = c.rest
	return !c.failed && terms.offsets != nil && g.ownCount <= n && g.ownID != bytesGlossed
}

// appendGlossedAt appends value i of n.
func appendGlossedAt(dst []byte, i, n int, body []byte, terms byteStrings) (out []byte, ok bool) {
	var g glossed
	if !g.read(body, n, terms) {
		return nil, false
	}
	code, ok := wordAt(i, n, g.codesID, g.codes)
	switch count := terms.count(); {
	case !ok || uint64(code) >= uint64(count+g.ownCount):
		return nil, false
	case int(code) < count:
		return append(dst, terms.at(int(code))...), true
	default:
		return appendBytesAt(dst, int(code)-count, g.ownCount, g.ownID, g.own)
	}
}

// decodeGlossed appends n values. It gathers them all from the terms, with any bytes in the
// places of the block's own values, which it then fills: that keeps branches out of the loops.
func decodeGlossed(dst *schema.Vector, n int, body []byte, terms byteStrings, s *scratch) bool {
	var g glossed
	codes, own := sized(&s.termCodes, n), &s.own
	own.Reset(false)
	if !g.read(body, n, terms) || !decodeWords(codes, g.codesID, g.codes, s) ||
		g.ownCount > 0 && !decodeBytes(own, g.ownCount, g.ownID, g.own, s) {
		return false
	}
	lengths, stops := sized(&s.steps, n), sized(&s.stops, n)
	places, source := locateTerms(lengths, stops, sized(&s.places, n), codes, terms.offsets), terms.data
	for _, i := range places {
		if codes[i] -= int64(terms.count()); uint64(codes[i]) >= uint64(g.ownCount) {
			return false
		}
		length := len(own.Bytes(int(codes[i])))
		lengths[i], stops[i] = int64(length), uint32(length)
		if length > len(source) {
			source = extend(slices.Clip(source), length)
		}
	}
	start := len(dst.Data)
	size, ok := appendLengths(dst, lengths)
	if !ok {
		return false
	}
	ends := dst.Offsets[len(dst.Offsets)-n:]
	dst.Data = slices.Grow(dst.Data, size+simd.GatherRoom)[:start+size]
	simd.Gather(dst.Data, start, ends, source[:cap(source)], stops)
	for _, i := range places {
		copy(dst.Data[ends[i]-stops[i]:], own.Bytes(int(codes[i])))
	}
	return true
}

// locateTerms finds each term's length and where it stops, and returns the places of the
// codes that are past the terms.
func locateTerms(lengths []int64, stops []uint32, places []uint16, codes []int64, offsets []uint32) []uint16 {
	lengths, stops, marks := lengths[:len(codes)], stops[:len(codes)], places[:len(codes)]
	last := uint64(len(offsets) - 2)
	for i, code := range codes {
		past := mark(max(uint64(code), last) - last)
		term := uint64(code) & (uint64(past) - 1)
		stop := offsets[term+1]
		lengths[i], stops[i], marks[i] = int64(stop-offsets[term]), stop, past
	}
	return placesOf(marks)
}
