package block

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

// longValue is the mean length from which zstd is used: it finds the repeats
// within and between long values, which eight-byte symbols cannot.
const longValue = 256

// byteStrings is one or more values: value i is data[offsets[i]:offsets[i+1]].
type byteStrings struct {
	offsets []uint32
	data    []byte
}

func (b byteStrings) count() int     { return len(b.offsets) - 1 }
func (b byteStrings) joined() []byte { return b.data[b.offsets[0]:b.offsets[b.count()]] }

// appendOffsets appends the offsets from 0, as deltas: the steps are the lengths.
func appendOffsets(dst []byte, values byteStrings, s *scratch) []byte {
	lengths := stepsOf(values.offsets, s)
	return appendDelta(dst, values.offsets, values.offsets[0], lengths, spanOf(lengths).frame(), s)
}

// appendStrings appends the offsets and then the data, compressed if that pays.
func appendStrings(dst []byte, values byteStrings, l *learner, s *scratch) ([]byte, codec) {
	dst = appendOffsets(dst, values, s)
	start, data := len(dst), values.joined()
	if mean := len(data) / values.count(); mean >= longValue {
		if dst = appendZstd(dst, data, mean, s); pays(len(dst)-start, len(data)) {
			return dst, bytesZstd
		}
	} else if table := l.tableFor(data); table != nil {
		dst = appendSymbols(dst, data, table, s)
		if l.record(table, len(s.pages), len(data)); pays(len(dst)-start, len(data)) {
			return dst, bytesSymbols
		}
	}
	return append(dst[:start], data...), bytesRaw
}

// pays reports whether compression saved enough to be worth decoding.
func pays(compressed, raw int) bool { return compressed < raw-raw/8 }

// stringKey identifies a value of up to 16 bytes by those bytes, padded with
// zeros, and a longer one by its hash and where it first occurs.
type stringKey struct {
	low, high     uint64
	length, start uint32
}

// keyMasks has, for each length, the bits of a key's two words that it covers.
var keyMasks = func() (masks [slack + 1][2]uint64) {
	for length := range masks {
		masks[length] = [2]uint64{lowBits(8 * length), lowBits(8 * max(length-8, 0))}
	}
	return masks
}()

// slowKey returns the words of a value that is long or has no slack after it.
func slowKey(value []byte) (low, high uint64) {
	if len(value) > slack {
		return xxh3.Hash(value), 0
	}
	var padded [slack]byte
	copy(padded[:], value)
	return binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
}

// collectStrings fills s.strings with the distinct values and s.stringCodes with
// each value's position there, if a dictionary would pay.
func collectStrings(values byteStrings, s *scratch) bool {
	n, size := values.count(), len(values.joined())
	if n < 2 || size == 0 || !assignCodes(values, size/n < 2*slack, s) {
		return false
	}
	distinctSize := 0
	for i := range s.stringKeys {
		distinctSize += int(s.stringKeys[i].length)
	}
	// In bits: a repeat saves its length and its bytes, which would have
	// compressed to about half; every value then needs a code.
	entries := len(s.stringKeys)
	saved := 4*(size-distinctSize) + 4*(n-entries)
	if saved <= 64+min(n*codeFrame(entries).width, 24*countRuns(s.stringCodes)) {
		return false
	}
	s.strings.Reset(false)
	s.strings.Data = slices.Grow(s.strings.Data, distinctSize)
	for _, key := range s.stringKeys {
		s.strings.AppendBytes(values.data[key.start : key.start+key.length])
	}
	return true
}

// assignCodes fills s.stringKeys and s.stringCodes. With probe set it gives up
// if the first values hardly repeat.
func assignCodes(values byteStrings, probe bool, s *scratch) bool {
	n, data, in := values.count(), values.data, memoryOf(values.data)
	slots, shift := s.emptySlots(n)
	codes, keys, count := sized(&s.stringCodes, n), sized(&s.stringKeys, n), 0
	start := values.offsets[0]
	for i, end := range values.offsets[1:] {
		var low, high uint64
		length := end - start
		if length <= slack && int(start)+slack <= len(data) {
			low, high = in.load(int(start))&keyMasks[length][0], in.load(int(start)+8)&keyMasks[length][1]
		} else {
			low, high = slowKey(data[start:end])
		}
		upper, lower := bits.Mul64(low^goldenRatio, high^goldenRatio>>1)
		slot := int((upper ^ lower) * goldenRatio >> (shift & 63))
		for ; slots[slot] != 0; slot = (slot + 1) & (len(slots) - 1) {
			key := &keys[slots[slot]-1]
			if (key.low^low)|(key.high^high)|uint64(key.length^length) == 0 &&
				(length <= slack || bytes.Equal(data[key.start:key.start+length], data[start:end])) {
				break
			}
		}
		if slots[slot] == 0 {
			if count == probeDistinct && i < probeSize && probe {
				return false
			}
			keys[count] = stringKey{low, high, length, start}
			count++
			slots[slot] = uint16(count)
		}
		codes[i], start = int64(slots[slot]-1), end
	}
	s.stringKeys = keys[:count]
	return true
}

// appendStringDictionary appends what collectStrings found.
func appendStringDictionary(dst []byte, l *learner, s *scratch) []byte {
	dst = appendCount(dst, s.strings.Len())
	header := len(dst)
	dst, codesID := appendWords(extend(dst, 4), s.stringCodes, s)
	codesSize := len(dst) - header - 4
	dst, entriesID := appendStrings(dst, byteStrings{s.strings.Offsets, s.strings.Data}, l, s)
	dst[header], dst[header+1] = byte(codesID), byte(entriesID)
	binary.LittleEndian.PutUint16(dst[header+2:], uint16(codesSize))
	return dst
}
