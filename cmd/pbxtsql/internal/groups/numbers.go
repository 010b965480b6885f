//go:build gms_pure_go

package groups

import "math/bits"

// numbers maps keys to the numbers of their groups. Most keys are a few bytes, and those
// are kept as words in a flat table, where a look-up is one multiplication and one read.
type numbers struct {
	slots []slot
	used  int
	long  map[string]int32
}

// slot is free while its word is 0.
type slot struct {
	word   uint64
	number int32
}

// of returns a key's number, which is next if the key is new.
func (n *numbers) of(key []byte, next int32) int32 {
	if len(key) >= 8 {
		return n.ofLong(key, next)
	}
	word := uint64(1) // so that keys of different lengths differ
	for _, c := range key {
		word = word<<8 | uint64(c)
	}
	if 2*n.used >= len(n.slots) {
		n.grow()
	}
	s := n.slotOf(word)
	if s.word == 0 {
		*s = slot{word, next}
		n.used++
	}
	return s.number
}

func (n *numbers) slotOf(word uint64) *slot {
	const golden = 0x9E3779B97F4A7C15
	mask := uint64(len(n.slots) - 1)
	for i := (word ^ word>>29) * golden >> bits.LeadingZeros64(mask); ; i = (i + 1) & mask {
		if s := &n.slots[i]; s.word == word || s.word == 0 {
			return s
		}
	}
}

func (n *numbers) grow() {
	old := n.slots
	n.slots = make([]slot, max(2*len(old), 64))
	for _, s := range old {
		if s.word != 0 {
			*n.slotOf(s.word) = s
		}
	}
}

func (n *numbers) ofLong(key []byte, next int32) int32 {
	if number, ok := n.long[string(key)]; ok {
		return number
	} else if n.long == nil {
		n.long = map[string]int32{}
	}
	n.long[string(key)] = next
	return next
}
