package sqldump_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/sqldump"
	"github.com/pbxtload/pbxtload/schema"
)

const benchRows, benchColumns = 200_000, 7

func ordersDump(rowsPerInsert int) string {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return "abcdefghijklmnopqrstuvwxyz"[:3+random.IntN(12)] }
	var dump strings.Builder
	dump.WriteString("CREATE TABLE t (id BIGINT, n INT, at DATETIME, total DECIMAL(12,2), a VARCHAR(99), b VARCHAR(99), note TEXT)")
	for i := range benchRows {
		before, note := ",", []string{"NULL", "'" + word() + " " + word() + "'", `'it\'s é'`}[random.IntN(21)/10]
		if i%rowsPerInsert == 0 {
			before = ";\nINSERT INTO `t` VALUES "
		}
		fmt.Fprintf(&dump, "%s(%d,%d,'2020-01-02 03:04:05',%d.%02d,'%s','%s',%s)",
			before, random.IntN(1e9), random.IntN(1e5), random.IntN(1e4), i%100, word(), word(), note)
	}
	return dump.String() + ";"
}

// drain parses chunks, or only lets them go, and keeps nothing.
type drain struct {
	*recorder
	parse bool
}

func (d drain) Rows(chunk formats.Chunk) error {
	defer chunk.Release()
	if !d.parse {
		return nil
	}
	d.batch.Reset(chunk.Table.Types())
	d.batch.Lines = d.batch.Lines[:0]
	return chunk.Parse(output{d.recorder})
}

func BenchmarkRead(b *testing.B) {
	for _, rowsPerInsert := range []int{10000, 1} {
		dump := ordersDump(rowsPerInsert)
		items := script(dump)
		for _, parse := range []bool{false, true} {
			b.Run(fmt.Sprintf("rows=%d/parse=%t", rowsPerInsert, parse), func(b *testing.B) {
				b.SetBytes(int64(len(dump)))
				sink := drain{&recorder{tables: map[schema.Name]*recorded{}}, parse}
				for b.Loop() {
					if err := sqldump.New(items, formats.Settings{}, sqldump.Options{}).Read(b.Context(), sink); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchRows*benchColumns), "ns/value")
			})
		}
	}
}
