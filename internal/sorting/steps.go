package sorting

import (
	"bytes"
	"math/bits"

	"github.com/pbxtload/pbxtload/schema"
)

// Steps compares each row with the one before it: element i is -1, 0 or 1 as row i-1
// sorts before, with or after row i, and element 0 is -1. The result is valid until
// the next call of Steps.
func (s *Sorter) Steps(k *Key, b *schema.Batch) []int8 {
	s.steps = resize(s.steps, k.rows(b))
	if len(s.steps) == 0 {
		return s.steps
	}
	clear(s.steps)
	s.steps[0] = -1
	for i := range k.fields {
		f := &k.fields[i]
		if v := &b.Columns[f.position]; f.inWords() {
			stepWords(s.steps, f, v)
		} else {
			s.stepBytes(f, v)
		}
	}
	return s.steps
}

// stepWords decides the steps that are still 0 by one more field.
func stepWords(steps []int8, f *field, v *schema.Vector) {
	if v.HasNulls() {
		for i, step := range steps {
			if step == 0 {
				steps[i] = compareRanks(f.nullRank(v, i-1), f.nullRank(v, i))
			}
		}
	}
	ints := v.Ints[:len(steps)]
	for i, step := range steps {
		if step == 0 {
			steps[i] = compareRanks(f.rank(ints[i-1]), f.rank(ints[i]))
		}
	}
}

func compareRanks(a, b uint64) int8 {
	_, less := bits.Sub64(a, b, 0)
	_, greater := bits.Sub64(b, a, 0)
	return int8(greater - less)
}

func (s *Sorter) stepBytes(f *field, v *schema.Vector) {
	keyed := -1 // the row whose key is in thisKey
	for i, step := range s.steps {
		if step != 0 || bytes.Equal(v.Bytes(i-1), v.Bytes(i)) && v.IsNull(i-1) == v.IsNull(i) {
			continue
		}
		if keyed != i-1 {
			s.thisKey = f.append(s.thisKey[:0], v, i-1)
		}
		s.previousKey, s.thisKey, keyed = s.thisKey, f.append(s.previousKey[:0], v, i), i
		s.steps[i] = int8(bytes.Compare(s.previousKey, s.thisKey))
	}
}
