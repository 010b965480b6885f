package block

import (
	"encoding/binary"
	"math/bits"

	"github.com/pbxtload/pbxtload/schema"
)

// nullForm says how a column's NULLs are stored. Codecs see only the other
// values, so a NULL costs one bit and never widens a range.
type nullForm uint8

const (
	noNull   nullForm = 0
	someNull nullForm = 1 // a bitmap comes before the values
	allNull  nullForm = 2 // the column takes no bytes
)

// nullMap tells which of a column's rows are NULL.
type nullMap struct {
	form   nullForm
	bitmap []byte // with slack
}

// appendNulls appends the bitmap of the rows from from to to, if they need one.
func appendNulls(dst []byte, v *schema.Vector, from, to int) ([]byte, nullMap) {
	start, count := len(dst), 0
	for row := from; row < to; row += 64 {
		var word uint64
		if i := row >> 6; i < len(v.Nulls) {
			word = v.Nulls[i] >> (row & 63)
			if i+1 < len(v.Nulls) {
				word |= v.Nulls[i+1] << (64 - row&63)
			}
		}
		word &= lowBits(to - row)
		count += bits.OnesCount64(word)
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	switch count {
	case to - from:
		return dst[:start], nullMap{form: allNull}
	case 0:
		return dst[:start], nullMap{form: noNull}
	}
	dst = dst[:start+(to-from+7)/8]
	return dst, nullMap{form: someNull, bitmap: dst[start:]}
}

// lowBits returns a mask of n bits; of all, from 64 up.
func lowBits(n int) uint64 { return 1<<uint(n) - 1 }

func (m nullMap) isNull(row int) bool {
	return m.form == allNull || m.form == someNull && m.bitmap[row>>3]>>(row&7)&1 != 0
}

// word returns the bits of up to 64 rows from row, a multiple of 64, to end.
func (m nullMap) word(row, end int) uint64 {
	if m.form == allNull {
		return lowBits(end - row)
	}
	return binary.LittleEndian.Uint64(m.bitmap[row>>3:row>>3+8]) & lowBits(end-row)
}

// presentBefore counts the rows before end that are not NULL.
func (m nullMap) presentBefore(end int) int {
	present := end
	for row := 0; row < end && m.form != noNull; row += 64 {
		present -= bits.OnesCount64(m.word(row, end))
	}
	return present
}

// appendPresent appends the items of the rows that are not NULL.
func appendPresent[T any](dst, items []T, m nullMap) []T {
	n := len(dst)
	dst = extend(dst, len(items))
	for row, item := range items {
		dst[n] = item
		n += int(^m.bitmap[row>>3] >> (row & 7) & 1)
	}
	return dst[:n]
}

// spread moves the values of v from start on to their rows, with NULLs between.
func (m nullMap) spread(v *schema.Vector, start, rows int) {
	present := v.Len() - start
	if v.InWords() {
		v.Ints = extend(v.Ints, rows-present)
		m.spreadWords(v.Ints[start:], present)
	} else {
		v.Offsets = extend(v.Offsets, rows-present)
		m.spreadOffsets(v.Offsets[start:], present)
	}
	for len(v.Nulls) < (start+rows+63)>>6 {
		v.Nulls = append(v.Nulls, 0)
	}
	for row := 0; row < rows; row += 64 {
		word, at := m.word(row, rows), start+row
		v.Nulls[at>>6] |= word << (at & 63)
		if carried := word >> (64 - at&63); carried != 0 {
			v.Nulls[at>>6+1] |= carried
		}
	}
}

// spreadWords works backwards, so in place, and with no branch on a row's bit.
func (m nullMap) spreadWords(words []int64, present int) {
	row := len(words) - 1
	for ; present > 0; row-- {
		keep := int64(m.bitmap[row>>3]>>(row&7)&1) - 1
		words[row] = words[present-1] & keep
		present += int(keep)
	}
	clear(words[:row+1])
}

func (m nullMap) spreadOffsets(offsets []uint32, present int) {
	row := len(offsets) - 2
	for ; present > 0; row-- {
		offsets[row+1] = offsets[present]
		present += int(m.bitmap[row>>3]>>(row&7)&1) - 1
	}
	for ; row >= 0; row-- {
		offsets[row+1] = offsets[0]
	}
}
