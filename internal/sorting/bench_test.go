package sorting

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pbxtload/pbxtload/schema"
)

var typicalTypes = []schema.Type{
	{Kind: schema.BigInt}, {Kind: schema.Int}, {Kind: schema.Int}, {Kind: schema.Date},
	{Kind: schema.VarChar, Collation: "utf8mb4_0900_ai_ci"}, {Kind: schema.VarChar, Collation: "latin1_swedish_ci"},
}

func typicalBatch(r *rand.Rand, rows int, key func(*rand.Rand) int64) *schema.Batch {
	b := schema.NewBatch(typicalTypes)
	for range rows {
		b.Columns[0].AppendInt(key(r))
		for i, limit := range []int64{500_000, 100, 20_000} {
			b.Columns[1+i].AppendInt(r.Int64N(limit))
		}
		b.Columns[4].AppendBytes([]byte("A" + drawString(r, "abcdefghijklmnopqrstuvwxyz", 14)))
		b.Columns[5].AppendBytes([]byte(drawString(r, "abcdefghijklmnopqrstuvwxyz", 16)))
	}
	return b
}

func typicalRows(rows int, key func(*rand.Rand) int64) *heldRows {
	r := rand.New(rand.NewPCG(7, 7))
	in, pattern := &heldRows{types: typicalTypes}, typicalBatch(r, min(rows, 4000), key)
	for ; rows > 0; rows -= pattern.Len() {
		b := &schema.Batch{Columns: slices.Clone(pattern.Columns)}
		b.Columns[0].Ints = make([]int64, pattern.Len())
		for i := range b.Columns[0].Ints {
			b.Columns[0].Ints[i] = key(r)
		}
		in.parts = append(in.parts, []*schema.Batch{b})
	}
	return in
}

func reportPerRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

func BenchmarkOrder(b *testing.B) {
	const rows = 250_000
	r := rand.New(rand.NewPCG(8, 8))
	random := typicalBatch(r, rows, (*rand.Rand).Int64)
	layered := typicalBatch(r, rows, (*rand.Rand).Int64)
	for _, cut := range [][2]int{{0, rows - 5000}, {rows - 5000, rows - 1000}, {rows - 1000, rows}} {
		slices.Sort(layered.Columns[0].Ints[cut[0]:cut[1]])
	}
	for _, c := range []struct {
		name    string
		batch   *schema.Batch
		columns []Column
	}{
		{"random", random, []Column{{}}},
		{"layered", layered, []Column{{}}},
		{"three-ints", random, []Column{{Position: 2}, {Position: 3}, {Position: 1}}},
		{"text-int", random, []Column{{Position: 4}, {Position: 1}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var s Sorter
			k := mustKey(b, typicalTypes, c.columns...)
			for b.Loop() {
				s.Order(k, c.batch)
			}
			reportPerRow(b, rows)
		})
	}
}

func BenchmarkSort(b *testing.B) {
	for _, c := range []struct {
		name   string
		rows   int
		memory int64
	}{{"tiny", 20, 0}, {"2M", 2e6, 0}, {"20M-in-100MB", 20e6, 100e6}} {
		b.Run(c.name, func(b *testing.B) {
			in, k := typicalRows(c.rows, (*rand.Rand).Int64), mustKey(b, typicalTypes, Column{})
			for b.Loop() {
				s, err := Sort(b.Context(), in, k, Options{Workers: 1, Memory: c.memory})
				if err == nil {
					err = discard(s, func(*schema.Batch) {})
				}
				if err != nil || s.Close() != nil {
					b.Fatal("the sort failed: ", err)
				}
			}
			reportPerRow(b, c.rows)
		})
	}
}
