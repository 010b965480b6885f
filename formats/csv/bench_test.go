package csv

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/internal/sinktest"
	"github.com/pbxtload/pbxtload/schema"
)

const benchRows, benchFields = 400_000, 6

func orders() string {
	random := rand.New(rand.NewPCG(1, 2))
	text := bytes.NewBufferString("id,customer,placed,total,state,note\n")
	for range benchRows {
		fmt.Fprintf(text, "%d,%d,2024-%02d-%02d 08:%02d:00,%d.%02d,%s,%s\n",
			random.IntN(2e7), random.IntN(1e5), 1+random.IntN(12), 1+random.IntN(28), random.IntN(60), random.IntN(2000), random.IntN(100),
			pick(random, "new", "paid", "shipped"), pick(random, "", "", "leave at the door", `"ring twice, then wait"`, `"the ""blue"" gate, left"`))
	}
	return text.String()
}

// discard parses chunks, if asked to, and keeps nothing.
type discard struct {
	sinktest.Sink
	parse bool
	out   benchOutput
}

type benchOutput struct {
	formats.Output
	rows formats.Parsed
}

func (o *benchOutput) Rows() *formats.Parsed { return &o.rows }

func (d *discard) Rows(chunk formats.Chunk) error {
	defer chunk.Release()
	if !d.parse {
		return nil
	}
	d.out.rows.Reset(chunk.Table.Types())
	d.out.rows.Lines = d.out.rows.Lines[:0]
	return chunk.Parse(&d.out)
}

func BenchmarkOrders(b *testing.B) {
	file := plainFile{text: orders()}
	declared := withSchema(column("id", intType), column("customer", intType), column("placed", schema.Type{Kind: schema.DateTime}),
		column("total", priceType), column("state", textType), column("note", textType))
	for _, c := range []struct {
		name     string
		settings formats.Settings
	}{{"split", declared}, {"declared", declared}, {"inferred", formats.Settings{}}} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(file.text)))
			sink := &discard{parse: c.name != "split"}
			for b.Loop() {
				if err := (load{settings: c.settings}).source(file, false).Read(b.Context(), sink); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchRows*benchFields), "ns/field")
		})
	}
}
