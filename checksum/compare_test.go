package checksum_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/schema"
)

// pairs are rows of a text and an id, each a part of its own.
type pairs [][2]int

var pairColumns = []schema.Column{
	{Name: "v", Type: schema.Type{Kind: schema.VarBinary, Length: 9}}, {Name: "id", Type: schema.Type{Kind: schema.Int}},
}

func (pairs) Types() []schema.Type { return (&schema.Table{Columns: pairColumns}).Types() }
func (p pairs) Parts() int         { return len(p) }

func (p pairs) ReadPart(part int, yield func(*schema.Batch) error) error {
	b := schema.NewBatch(p.Types())
	b.Columns[0].AppendBytes(fmt.Append(nil, p[part][0]))
	b.Columns[1].AppendInt(int64(p[part][1]))
	return yield(b)
}

// One side has a key, and the other repeats and lacks keys at random.
func TestCompareAgainstAModel(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		var keyed, loose pairs
		surplus := map[[2]int]int{}
		for _, id := range random.Perm(12)[:random.IntN(12)] {
			keyed = append(keyed, [2]int{random.IntN(3), id - 6})
			surplus[keyed[len(keyed)-1]]--
		}
		for range random.IntN(25) {
			loose = append(loose, [2]int{random.IntN(3), random.IntN(12) - 6})
			surplus[loose[len(loose)-1]]++
		}
		want := checksum.Comparison{Found: int64(len(loose)), Expected: int64(len(keyed))}
		extraOfKey := map[int]int{}
		for row, n := range surplus {
			extraOfKey[row[1]] += max(n, 0)
			want.Extra += int64(max(n, 0))
		}
		for _, row := range keyed {
			if surplus[row] < 0 && extraOfKey[row[1]] > 0 {
				want.Changed, want.Extra = want.Changed+1, want.Extra-1
			} else if surplus[row] < 0 {
				want.Missing++
			}
		}
		got, err := checksum.Compare(t.Context(), checksum.Side{Table: &schema.Table{Columns: pairColumns}, Rows: loose},
			checksum.Side{Table: &schema.Table{Columns: pairColumns, PrimaryKey: []schema.KeyPart{{Column: 1}}}, Rows: keyed},
			checksum.Options{Workers: 2}, func(*checksum.Difference) error { return nil })
		if err != nil || got != want {
			t.Fatalf("seed %d: got %+v (%v), want %+v", seed, got, err, want)
		}
	}
}
