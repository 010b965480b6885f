package block

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pbxtload/pbxtload/schema"
)

// ofLengths returns a column with only the offsets, which is all that Cuts reads.
func ofLengths(lengths ...int) []schema.Vector {
	offsets := []uint32{0}
	for i, length := range lengths {
		offsets = append(offsets, offsets[i]+uint32(length))
	}
	return []schema.Vector{{Offsets: offsets}}
}

func ofWords(columns, rows int) []schema.Vector {
	return slices.Repeat([]schema.Vector{{Ints: make([]int64, rows)}}, columns)
}

func TestCuts(t *testing.T) {
	for name, c := range map[string]struct {
		columns []schema.Vector
		want    []int
	}{
		"no columns":    {nil, nil},
		"no rows":       {ofWords(1, 0), nil},
		"one block":     {ofWords(2, 4096), []int{4096}},
		"even by rows":  {ofWords(2, 4100), []int{2050, 4100}},
		"even by bytes": {ofWords(16, 4500), []int{1500, 3000, 4500}},
		"wide":          {ofWords(1000, 1000), []int{500, 1000}},
		"huge row":      {ofLengths(5, 5, 10<<20, 5, 5), []int{2, 3, 5}},
		"huge rows":     {ofLengths(1<<20, 1<<20), []int{1, 2}},
	} {
		if got := Cuts(nil, c.columns); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestCutsCoverAllRowsWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lengths []int
		for range rapid.IntRange(1, 6).Draw(t, "stretches") {
			length := rapid.SampledFrom([]int{0, 10, 63, 64, 500, 100_000, 300_000}).Draw(t, "length")
			lengths = append(lengths, slices.Repeat([]int{length}, rapid.IntRange(1, 1+3e6/(length+300)).Draw(t, "count"))...)
		}
		from := 0
		for _, to := range Cuts(nil, ofLengths(lengths...)) {
			size := 0
			for _, length := range lengths[from:to] {
				size += length
			}
			if rows := to - from; rows < 1 || rows > MaxRows || rows > 1 && size > 256<<10 {
				t.Fatalf("rows %d to %d take %d bytes", from, to, size)
			}
			from = to
		}
		if from != len(lengths) {
			t.Fatalf("covered %d rows of %d", from, len(lengths))
		}
	})
}
