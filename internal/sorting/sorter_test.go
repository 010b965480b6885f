package sorting

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/schema"
)

func TestKeysAndStepsFollowTheModel(t *testing.T) {
	var s Sorter
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 1))
		m := newModel(t, r, r.IntN(200))
		b, rows := m.layOut(r, r.IntN(3))
		leading := mustKey(t, m.types, m.columns[:1]...)
		steps := s.Steps(m.key, b)
		if len(steps) != len(rows) || len(steps) > 0 && steps[0] != -1 {
			t.Fatalf("seed %d: steps %v for %d rows", seed, steps, len(rows))
		}
		for i := 1; i < len(rows); i++ {
			want := m.compare(rows[i-1], rows[i])
			before, key := m.key.Append(nil, b, i-1), m.key.Append(nil, b, i)
			if got := bytes.Compare(before, key); got != want || int(steps[i]) != want {
				t.Fatalf("seed %d, row %d: keys give %d and Steps %d, want %d", seed, i, got, steps[i], want)
			}
			if want != 0 && bytes.HasPrefix(key, before) || !bytes.HasPrefix(key, leading.Append(nil, b, i)) {
				t.Fatalf("seed %d, row %d: wrong prefix of %x", seed, i, key)
			}
		}
	}
}

func TestOrderFollowsTheModel(t *testing.T) {
	var s Sorter
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 2))
		m := newModel(t, r, r.IntN(2<<r.IntN(13)))
		b, rows := m.layOut(r, []int{0, 0, 1, 2, 5, 16, 17}[r.IntN(7)])
		want := count(len(rows))
		slices.SortStableFunc(want, func(a, b uint32) int { return m.compare(rows[a], rows[b]) })
		for i := range b.Columns {
			if !slices.ContainsFunc(m.columns, func(c Column) bool { return c.Position == i }) {
				b.Columns[i] = schema.Vector{}
			}
		}
		if !slices.Equal(s.Order(m.key, b), want) {
			t.Fatalf("seed %d: wrong order of %d rows of %v by %v", seed, len(rows), m.types, m.columns)
		}
	}
}

func TestOrderOfMoreRowsThanACacheHolds(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	types := []schema.Type{{Kind: schema.BigInt}}
	for _, draw := range []func() int64{
		r.Int64,
		func() int64 { return r.Int64N(20) },
		func() int64 { return int64(drawBits(r)) },
		func() int64 { return r.Int64N(2)<<62 | r.Int64N(1<<12) },
	} {
		b := schema.NewBatch(types)
		for range 2*cachedItems + 999 {
			b.Columns[0].AppendInt(draw())
		}
		want, ints := count(b.Len()), b.Columns[0].Ints
		slices.SortFunc(want, func(a, b uint32) int { return cmp.Or(cmp.Compare(ints[a], ints[b]), cmp.Compare(a, b)) })
		if !slices.Equal(new(Sorter).Order(mustKey(t, types, Column{}), b), want) {
			t.Errorf("wrong order of rows like %v", ints[:5])
		}
	}
}

// Stores hold these bytes, so a change here needs a new store format.
func TestKeyLayoutIsStable(t *testing.T) {
	for _, c := range []struct {
		typ  schema.Type
		word int64
		text string
		want string
	}{
		{typ: schema.Type{Kind: schema.Int}, word: -2, want: "017ffffffffffffffe"},
		{typ: schema.Type{Kind: schema.Enum}, word: 3, want: "018000000000000003"},
		{typ: schema.Type{Kind: schema.Double}, word: int64(math.Float64bits(1)), want: "01bff0000000000000"},
		{typ: schema.Type{Kind: schema.Blob}, text: "a\x00", want: "0161010100"},
		{typ: schema.Type{Kind: schema.Decimal, Length: 30}, text: "-1.50", want: "0100fececaff"},
		{typ: schema.Type{Kind: schema.Inet4}, text: "1.2.3.4", want: "010100000000000000000000ffff01020304"},
		{
			typ: schema.Type{Kind: schema.UUID}, text: "00010203-0405-1607-8809-0a0b0c0d0e0f",
			want: "01010a0b0c0d0e0f8809160704050001020301",
		},
	} {
		types := []schema.Type{c.typ}
		b := schema.NewBatch(types)
		if c.typ.InWords() {
			b.Columns[0].AppendInt(c.word)
		} else {
			b.Columns[0].AppendBytes([]byte(c.text))
		}
		if got := hex.EncodeToString(mustKey(t, types, Column{}).Append(nil, b, 0)); got != c.want {
			t.Errorf("%v: key %s, want %s", c.typ.Kind, got, c.want)
		}
	}
}

func TestNewKeyRefusesWhatItCannotOrder(t *testing.T) {
	types := []schema.Type{{Kind: schema.Char, Collation: "tis620_thai_ci"}, {Kind: schema.Char, Collation: "made_up"}}
	for position, want := range []string{"tis620_thai_ci", "made_up", "column 3 of 2"} {
		if _, err := NewKey(types, []Column{{Position: position}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
