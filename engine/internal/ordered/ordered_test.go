package ordered

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestMapAgreesWithAPlainOne(t *testing.T) {
	var m Map
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 6 {
		m.Reset()
		model := map[string]uint32{}
		for value := uint32(1); value < 3000; value++ {
			key := strconv.Itoa(10_000 + int(value))
			if round%2 == 0 {
				key = []string{"", "\x00", "a long common start of keys"}[r.IntN(3)] + strconv.Itoa(r.IntN(900)) + "\x00\x00"[:r.IntN(3)]
			}
			if m.Get([]byte(key)) != model[key] || m.Swap([]byte(key), value) != model[key] {
				t.Fatalf("wrong value for %q", key)
			}
			model[key] = value
		}
		var walked []string
		for key, value := m.Seek(nil, false); key != nil; key, value = m.Seek(key, true) {
			if again, _ := m.Seek(key, false); value != model[string(key)] || string(again) != string(key) {
				t.Fatalf("wrong entry at %q", key)
			}
			walked = append(walked, string(key))
		}
		if !slices.Equal(walked, slices.Sorted(maps.Keys(model))) {
			t.Fatalf("round %d: wrong order", round)
		}
	}
}
