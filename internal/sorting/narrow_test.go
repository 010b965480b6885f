package sorting

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pbxtload/pbxtload/schema"
)

func TestNarrowLeavesOutOnlyOtherKeys(t *testing.T) {
	r, narrowed := rand.New(rand.NewPCG(1, 2)), 0
	key, err := NewKey([]schema.Type{{Kind: schema.BigInt}}, []Column{{}})
	if err != nil {
		t.Fatal(err)
	}
	for range 3000 {
		shift, skew := r.IntN(64), 1+r.IntN(2)*r.IntN(30)
		words := make([]int64, 2+r.IntN(200))
		for i := range words {
			words[i] = int64(r.Uint64()) >> shift >> r.IntN(skew)
		}
		sought := key.Append(nil, &schema.Batch{Columns: []schema.Vector{{Ints: words}}}, r.IntN(2)) // the first is left out
		rows := &schema.Batch{Columns: []schema.Vector{{Ints: slices.Sorted(slices.Values(words[1:]))}}}
		from, to := key.Narrow(rows, sought)
		for row := range rows.Len() {
			if sign := bytes.Compare(key.Append(nil, rows, row), sought); row < from && sign >= 0 || row >= to && sign <= 0 {
				t.Fatalf("%x is not between rows %d and %d of %v", sought, from, to, rows.Columns[0].Ints)
			}
		}
		if to-from < rows.Len()/4 {
			narrowed++
		}
	}
	if narrowed < 500 {
		t.Errorf("only %d searches were narrowed", narrowed)
	}
}
