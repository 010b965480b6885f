package block

import (
	"encoding/binary"
	"math/bits"

	"github.com/pbxtload/pbxtload/internal/simd"
)

// narrow is the width at which words are too cheap for sentinels or a
// dictionary to be worth a pass.
const narrow = 4

// spacing says whether words may leave gaps in their range, which only sentinels
// and dictionaries can close.
type spacing bool

const sparse, dense spacing = false, true

// choice is the best codec found so far.
type choice struct {
	id   codec
	size int
}

// consider takes a codec if it saves a sixteenth: those tried later decode slower.
func (c *choice) consider(id codec, size int) {
	if size < c.size-c.size/16 {
		*c = choice{id, size}
	}
}

// appendWords appends one or more words in the codec that suits them.
func appendWords(dst []byte, words []int64, known spacing, s *scratch) ([]byte, codec) {
	n, all := len(words), spanOf(words)
	whole := all.frame()
	if whole.width == 0 {
		return appendPacked(dst, words, whole), wordsPacked
	}
	best := choice{wordsPacked, whole.size(n)}

	steps := sized(&s.steps, n-1)
	simd.Steps(steps, words)
	stepFrame := spanOf(steps).frame()
	best.consider(wordsDelta, stepFrame.size(n-1)+whole.size(checkpointCount(n, stepFrame)))

	// The values of runs have no equal neighbours, so runs never nest.
	if runs := simd.Runs(words); runs < n {
		values := min(whole.size(runs), stepFrame.size(runs)+whole.size(checkpointCount(runs, stepFrame)))
		best.consider(wordsRuns, 3+codeFrame(n+1).size(runs)+values)
	}

	var inner frame
	if known == sparse && best.size > n*narrow/8 {
		inner = innerFrame(words, all)
		best.consider(wordsSentinel, 12+inner.size(n))
		if collectWords(words, best.size*8/whole.width, s) {
			count := len(s.entries)
			best.consider(wordsDictionary, 2+codeFrame(count).size(n)+whole.size(count))
		}
	}

	switch best.id {
	case wordsDelta:
		dst = appendDelta(dst, words, 0, steps, stepFrame, s)
	case wordsRuns:
		dst = appendRuns(dst, words, s)
	case wordsSentinel:
		dst = appendSentinel(dst, words, all, inner, s)
	case wordsDictionary:
		count := len(s.entries)
		dst = appendPacked(appendPacked(appendCount(dst, count), s.codes, codeFrame(count)), s.entries, whole)
	default:
		dst = appendPacked(dst, words, whole)
	}
	return dst, best.id
}

// appendRuns appends where each run of equal words ends, and then its word.
func appendRuns(dst []byte, words []int64, s *scratch) []byte {
	ends, values := s.ends[:0], append(s.runValues[:0], words[0])
	for i := 1; i < len(words); i++ {
		if words[i] != words[i-1] {
			ends, values = append(ends, int64(i)), append(values, words[i])
		}
	}
	s.ends, s.runValues = append(ends, int64(len(words))), values
	dst = appendTight(appendCount(dst, len(values)), s.ends)
	at := len(dst)
	dst, id := appendWords(append(dst, 0), values, sparse, s)
	dst[at] = byte(id)
	return dst
}

// innerFrame returns a frame for the words between the least and the most, with
// its lowest and highest numbers left free to stand for those two.
func innerFrame(words []int64, all span) frame {
	above, below := simd.Gaps(words, all.least, all.most)
	second, lastButOne := all.least+1+int64(above), all.most-1-int64(below)
	if second > lastButOne {
		return frame{width: 1}
	}
	return frame{base: second - 1, width: widthOf(uint64(lastButOne-second) + 2)}
}

// appendSentinel keeps the two extremes apart, so that a 9999-01-01 or a zero
// date among ordinary ones does not widen them all.
func appendSentinel(dst []byte, words []int64, all span, inner frame, s *scratch) []byte {
	low, high := inner.base, inner.base+int64(lowBits(inner.width))
	moved := sized(&s.codes, len(words))
	for i, word := range words {
		stored := word
		if word == all.least {
			stored = low
		}
		if word == all.most {
			stored = high
		}
		moved[i] = stored
	}
	return appendPacked(binary.AppendVarint(binary.AppendVarint(dst, all.least), all.most), moved, inner)
}

// codeFrame returns the frame for positions in a dictionary.
func codeFrame(entries int) frame { return frame{width: widthOf(uint64(entries - 1))} }

const (
	// A dictionary is given up if nearly all of the first probeSize values differ.
	probeSize     = 256
	probeDistinct = probeSize * 15 / 16

	goldenRatio = 0x9E3779B97F4A7C15 // spreads a word's bits over the top of the product
)

// emptySlots returns a hash table for n values, and the shift that takes a hash to a slot.
func (s *scratch) emptySlots(n int) (slots []uint16, shift int) {
	width := bits.Len(uint(4*n - 1))
	slots = s.slots[:1<<width]
	clear(slots)
	return slots, 64 - width
}

// codeIn returns the code in a slot and 0, or if the slot is free, next and 1.
func codeIn(slot uint16, next int) (code, fresh int) {
	code = int(slot) - 1
	free := code >> 63
	return code&^free | next&free, -free
}

// collectWords fills s.entries with the distinct words and s.codes with each
// word's position there, unless there are more than limit.
func collectWords(words []int64, limit int, s *scratch) bool {
	slots, shift := s.emptySlots(len(words))
	codes, entries, count := sized(&s.codes, len(words)), sized(&s.entries, len(words)), 0
	for i, word := range words {
		entries[count] = word
		for slot := int(uint64(word) * goldenRatio >> (shift & 63)); ; slot = (slot + 1) & (len(slots) - 1) {
			if code, fresh := codeIn(slots[slot], count); entries[code] == word {
				slots[slot], codes[i], count = uint16(code+1), int64(code), count+fresh
				break
			}
		}
		if count > limit || i == probeSize && count > probeDistinct {
			return false
		}
	}
	s.entries = entries[:count]
	return true
}
