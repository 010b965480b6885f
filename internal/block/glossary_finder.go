package block

import (
	"bytes"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/pbxtload/pbxtload/internal/simd"
)

// finder is a hash table of one column's terms. Once it has all, goroutines may share it.
type finder struct {
	terms byteStrings
	// keys[i+1] is that of term i, and keys[0] matches no value. A slot is a position among them.
	keys  []termKey
	slots []uint16
	shift int

	// bytesAlone is what a value of the sample took without a glossary.
	bytesAlone float64
	failures   atomic.Int32
}

// termKey is a stringKey cut to 16 bytes, since finding terms is bound by the caches. Its last
// byte is the value's length, or all ones if the value is too long to be known by its key.
type termKey struct{ low, high uint64 }

func (k *stringKey) forTerms() termKey {
	return termKey{k.low, k.high | (uint64(k.length)|uint64((slack-1-int64(k.length))>>63))<<56}
}

// long returns 1 for the key of a long value, else 0.
func (k termKey) long() uint64 { return k.high >> 63 }

func newFinder() *finder {
	f := &finder{terms: byteStrings{offsets: []uint32{0}}, keys: []termKey{{low: 1}}}
	f.makeRoom(1)
	return f
}

func (f *finder) size() int {
	return cap(f.terms.data) + 4*cap(f.terms.offsets) + int(unsafe.Sizeof(f.keys[0]))*cap(f.keys) + 2*len(f.slots)
}

// find returns each value's position among the terms, and the places of the values that have
// none. It leaves their keys in s.stringKeys.
func (f *finder) find(values byteStrings, s *scratch) (codes []int64, missed []uint16) {
	n := values.count()
	codes, keys := sized(&s.termCodes, n), sized(&s.stringKeys, n)
	fillKeys(keys, codes, values.offsets, values.data, f.shift)
	unsure := f.tryFirstSlots(keys, codes, sized(&s.places, n))
	missed = unsure[:0]
	for _, i := range unsure {
		if codes[i] = int64(*f.slotOf(&keys[i], values.data)) - 1; codes[i] < 0 {
			missed = append(missed, i)
		}
	}
	return codes, missed
}

// tryFirstSlots turns slots into codes, and returns the places where they may be wrong. The
// table is too large for the nearest caches, and without branches its loads overlap.
func (f *finder) tryFirstSlots(keys []stringKey, codes []int64, places []uint16) []uint16 {
	codes = codes[:len(keys)]
	for i, slot := range codes {
		codes[i] = int64(f.slots[slot]) - 1
	}
	known, marks := f.keys, places[:len(keys)]
	for i, code := range codes {
		marks[i] = uint16(known[code+1].low) // only to fetch it: a short loop has more loads in flight
	}
	for i := range keys {
		key, found := keys[i].forTerms(), known[codes[i]+1]
		marks[i] = mark((found.low ^ key.low) | (found.high ^ key.high) | key.long())
	}
	return placesOf(marks)
}

// mark returns 1 unless the word is 0.
func mark(word uint64) uint16 { return uint16((word | -word) >> 63) }

// placesOf overwrites marks with the places of those that are 1. It is a loop of its own because
// a store to a place that rests on a slow load holds up the loads after it.
func placesOf(marks []uint16) []uint16 {
	count := 0
	for i, marked := range marks {
		marks[count] = uint16(i)
		count += int(marked)
	}
	return marks[:count]
}

// slotOf returns the slot that has the value, or else the free one for it.
func (f *finder) slotOf(key *stringKey, data []byte) *uint16 {
	sought := key.forTerms()
	for slot := slotFor(key.low, key.high, f.shift); ; slot = (slot + 1) & (len(f.slots) - 1) {
		at := &f.slots[slot]
		if *at == 0 || f.keys[*at] == sought && (sought.long() == 0 || bytes.Equal(f.terms.at(int(*at)-1), key.in(data))) {
			return at
		}
	}
}

// add makes terms of the values that find has just missed, as far as there are numbers for them.
func (f *finder) add(values byteStrings, missed []uint16, s *scratch) {
	missed = missed[:min(len(missed), maxTerms-f.terms.count())]
	f.makeRoom(len(missed))
	for _, i := range missed {
		key := &s.stringKeys[i]
		if slot := f.slotOf(key, values.data); *slot == 0 {
			*slot = uint16(len(f.keys))
			f.keys, f.terms.data = append(f.keys, key.forTerms()), append(f.terms.data, key.in(values.data)...)
			f.terms.offsets = append(f.terms.offsets, uint32(len(f.terms.data)))
		}
	}
	f.terms.data = slices.Grow(f.terms.data, simd.GatherRoom)
}

// makeRoom keeps two slots in three free. The terms go back in the order in which they came, so
// the commonest tend to get their first slots.
func (f *finder) makeRoom(more int) {
	need := 3 * (len(f.keys) + more)
	if need <= len(f.slots) {
		return
	}
	width := bits.Len(uint(need))
	f.slots, f.shift = make([]uint16, 1<<width), 64-width
	for i, start := range f.terms.offsets[:f.terms.count()] {
		key := stringKey{length: f.terms.offsets[i+1] - start, start: start}
		key.low, key.high = slowKey(f.terms.at(i))
		*f.slotOf(&key, f.terms.data) = uint16(i + 1)
	}
}
