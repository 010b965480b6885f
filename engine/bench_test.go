package engine

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/pbxtload/pbxtload/schema"
)

// BenchmarkGet looks up random keys among 2M sparse ones, with all blocks cached and with none.
func BenchmarkGet(b *testing.B) {
	const rows, pieceRows = 2_000_000, 16_000
	table := define("CREATE TABLE t (id BIGINT PRIMARY KEY, customer INT, placed DATETIME, total DECIMAL(12,2), state VARCHAR(12), note VARCHAR(200))")
	s, r := newWriter(b, Options{}), rand.New(rand.NewPCG(1, 1))
	l := must(s.Begin())
	id := func(row int64) int64 {
		return row<<20 + int64(xxh3.Hash(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(row)))>>44)
	}
	for chunk := range int64(rows / pieceRows) {
		batch := schema.NewBatch(table.Types())
		for row := range int64(pieceRows) {
			for c, word := range []int64{id(chunk*pieceRows + row), r.Int64N(200_000), schema.PackDate(2024, 1, 1)*86400 + r.Int64N(86400), r.Int64N(100_000)} {
				batch.Columns[c].AppendInt(word)
			}
			batch.Columns[4].AppendBytes([]byte([]string{"new", "paid", "shipped"}[r.IntN(3)]))
			batch.Columns[5].AppendBytes(fmt.Appendf(nil, "leave at door %x", r.Uint32()))
		}
		must(0, l.Stage(Piece{Table: table, Chunk: chunk, Rows: batch, Lines: make([]int64, pieceRows)}))
	}
	must(l.Finish(b.Context(), Plan{Tables: []PlannedTable{{Table: table}}}))
	must(l.Publish())
	for name, memory := range map[string]int64{"cached": 0, "cold": 1} {
		b.Run(name, func(b *testing.B) {
			stored := latest(b, must(Open(s.dir, Options{Memory: memory})), table.Name)
			var row schema.Batch
			for i := int64(0); i < rows; i += 2000 {
				must(stored.Get(&row, id(i)))
			}
			for b.Loop() {
				if !must(stored.Get(&row, id(r.Int64N(rows)))) {
					b.Fatal("a row is missing")
				}
			}
		})
	}
}

// BenchmarkInsert gives the time of a row, from 10 writers that commit each 100.
func BenchmarkInsert(b *testing.B) {
	table := define("CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, k INT, c VARCHAR(120), KEY k (k))")
	db := newDB(b, Options{}, table)
	var writers sync.WaitGroup
	for range 10 {
		writers.Go(func() {
			for range b.N/1000 + 1 {
				tx := must(db.Begin())
				kept := must(tx.Table(table.Name))
				for range 100 {
					must(0, kept.Insert(b.Context(), must(kept.Row(nil, rand.Int32(), "some text of an ordinary length, as a name or a street has"))))
				}
				must(0, tx.Commit())
			}
		})
	}
	writers.Wait()
}
