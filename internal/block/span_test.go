package block

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBothWaysToFindASpanAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for n := 1; n < 300; n++ {
		words, down, up := make([]int64, n), r.IntN(64), r.IntN(20)
		for i := range words {
			words[i] = int64(r.Uint64()) >> down << up
		}
		if got := spanOf(words); got != spanPortably(words) || got.least != slices.Min(words) || got.most != slices.Max(words) {
			t.Fatalf("%v: got %+v", words, got)
		}
	}
}
