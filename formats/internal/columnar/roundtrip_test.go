package columnar_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/arrowipc"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/internal/sinktest"
	"github.com/pbxtload/pbxtload/formats/parquet"
	"github.com/pbxtload/pbxtload/internal/value"
	"github.com/pbxtload/pbxtload/schema"
)

var tableName = schema.Name{Database: "main", Table: "t"}

type writer func(ctx context.Context, w io.Writer, table *schema.Table, rows schema.Rows, workers int) error

func arrowWriter(stream bool) writer {
	return func(ctx context.Context, w io.Writer, table *schema.Table, rows schema.Rows, workers int) error {
		return arrowipc.Write(ctx, w, table, rows, arrowipc.Options{Workers: workers, Stream: stream})
	}
}

// writers are by the name of their file.
var writers = map[string]writer{
	"t.arrow": arrowWriter(false), "t.arrows": arrowWriter(true),
	"t.parquet": func(ctx context.Context, w io.Writer, table *schema.Table, rows schema.Rows, workers int) error {
		return parquet.Write(ctx, w, table, rows, parquet.Options{Workers: workers})
	},
}

func load(items []input.Item, s formats.Settings) (*sinktest.Sink, error) {
	s.Name = tableName
	return sinktest.Load(0, func(thorough bool) formats.Source {
		s.Thorough = s.Thorough || thorough
		if strings.Contains(items[0].Input.Name(), ".arrow") {
			return arrowipc.New(items, s)
		}
		return parquet.New(items, s)
	})
}

// textRows is a stream made from texts, with a batch in each part.
type textRows struct {
	types   []schema.Type
	texts   [][]string
	batches []*schema.Batch
}

func (r *textRows) Types() []schema.Type { return r.types }
func (r *textRows) Parts() int           { return len(r.batches) }
func (r *textRows) ReadPart(part int, yield func(*schema.Batch) error) error {
	return yield(r.batches[part])
}

func rowsOf(t testing.TB, table *schema.Table, texts [][]string) *textRows {
	t.Helper()
	rows := &textRows{types: table.Types(), texts: texts}
	for some := range slices.Chunk(texts, 37+len(texts)/9) {
		batch := schema.NewBatch(rows.types)
		for column := range rows.types {
			parser, err := value.NewParser(&rows.types[column], value.Rules{})
			if err != nil {
				t.Fatal(err)
			}
			for _, row := range some {
				if row[column] == sinktest.Null {
					batch.Columns[column].AppendNull()
				} else if problem := parser.Text(&batch.Columns[column], []byte(row[column])); problem != nil {
					t.Fatalf("%q is no %s: %v", row[column], &rows.types[column], problem)
				}
			}
		}
		rows.batches = append(rows.batches, batch)
	}
	return rows
}

func written(t testing.TB, name string, table *schema.Table, rows schema.Rows, workers int) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := writers[name](t.Context(), &file, table, rows, workers); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func itemOf(path string, content []byte) []input.Item {
	return []input.Item{{Input: input.Bytes(path, content), Path: path}}
}

const bin = "utf8mb4_bin"

// samples has exact texts for every kind. The odd ones do not fit the natural type.
var samples = []struct {
	schema.Type
	usual, odd []string
}{
	{Type: schema.Type{Kind: schema.TinyInt}, usual: []string{"-128", "127", "0"}},
	{Type: schema.Type{Kind: schema.SmallInt, Length: 5, Unsigned: true, Zerofill: true}, usual: []string{"65535", "7"}},
	{Type: schema.Type{Kind: schema.MediumInt}, usual: []string{"-8388608", "8388607"}},
	{Type: schema.Type{Kind: schema.Int, Unsigned: true}, usual: []string{"4294967295", "1"}},
	{Type: schema.Type{Kind: schema.BigInt}, usual: []string{"-9223372036854775808", "9223372036854775807"}},
	{Type: schema.Type{Kind: schema.BigInt, Unsigned: true}, usual: []string{"18446744073709551615", "0"}},
	{Type: schema.Type{Kind: schema.Decimal, Length: 9, Scale: 9}, usual: []string{"-0.999999999", "0.000000001"}},
	{Type: schema.Type{Kind: schema.Decimal, Length: 18}, usual: []string{"-999999999999999999", "0"}},
	{Type: schema.Type{Kind: schema.Decimal, Length: 19, Scale: 1}, usual: []string{"-999999999999999999.9", "12.8", "-0.1"}},
	{Type: schema.Type{Kind: schema.Decimal, Length: 65, Scale: 2}, usual: []string{"-" + strings.Repeat("9", 63) + ".99", "0.00", strings.Repeat("8", 63) + ".01"}},
	{Type: schema.Type{Kind: schema.Float}, usual: []string{"16777216", "-0", "0", "NaN", "-1.1754944e-38"}},
	{Type: schema.Type{Kind: schema.Double}, usual: []string{"0.1", "-0", "0", "NaN", "-Infinity", "1e300"}},
	{Type: schema.Type{Kind: schema.Double, Length: 7, Scale: 2}, usual: []string{"1.25", "-3"}},
	{Type: schema.Type{Kind: schema.Bit, Length: 64}, usual: []string{"\xff\x00\x00\x00\x00\x00\x00\x01"}},
	{Type: schema.Type{Kind: schema.Bit, Length: 1}, usual: []string{"\x00", "\x01"}},
	{Type: schema.Type{Kind: schema.Year}, usual: []string{"0000", "1901", "2155"}},
	{schema.Type{Kind: schema.Date}, []string{"0000-01-01", "1969-12-31", "2000-02-29", "12345-06-07", "-0001-03-01"}, []string{"0000-00-00", "2020-00-31"}},
	{schema.Type{Kind: schema.DateTime}, []string{"0001-01-01 00:00:00", "9999-12-31 23:59:59"}, []string{"0000-00-00 00:00:00"}},
	{schema.Type{Kind: schema.DateTime, Scale: 4}, []string{"1969-12-31 23:59:59.9999", "2024-01-01 00:00:00.0000"}, []string{"2024-02-00 01:02:03.4000"}},
	{schema.Type{Kind: schema.DateTime, Scale: 9}, []string{"1700-01-01 00:00:00.000000001", "2262-01-01 01:02:03.000000000"}, []string{"290000-12-30 23:00:00.000000000", "9999-01-01 00:00:00.123456789"}},
	{schema.Type{Kind: schema.Timestamp, Scale: 2}, []string{"2038-01-19 03:14:07.99"}, []string{"0000-00-00 00:00:00.00"}},
	{schema.Type{Kind: schema.Time}, []string{"00:00:00", "23:59:59"}, []string{"24:00:00", "-838:59:59"}},
	{schema.Type{Kind: schema.Time, Scale: 9}, []string{"12:00:00.000000001"}, []string{"-00:00:00.500000000"}},
	{Type: schema.Type{Kind: schema.Enum, Labels: []string{"2", "1", "é"}, Collation: bin}, usual: []string{"1", "2", "é", ""}},
	{Type: schema.Type{Kind: schema.Enum, Labels: []string{"a", ""}, Collation: bin}, usual: []string{"a", ""}},
	{Type: schema.Type{Kind: schema.Set, Labels: []string{"x", "y"}, Collation: bin}, usual: []string{"", "y", "x,y"}},
	{Type: schema.Type{Kind: schema.Char, Length: 3, Collation: "latin1_swedish_ci"}, usual: []string{"", " €a"}},
	{Type: schema.Type{Kind: schema.VarChar, Length: 4, Collation: bin}, usual: []string{"", "😀\x00# "}},
	{Type: schema.Type{Kind: schema.Text, Length: schema.LongLength, Collation: bin}, usual: []string{"", strings.Repeat("日本", 900)}},
	{Type: schema.Type{Kind: schema.Binary, Length: 2}, usual: []string{"\xff\x00"}},
	{Type: schema.Type{Kind: schema.VarBinary, Length: 9}, usual: []string{"", "\x80 "}},
	{Type: schema.Type{Kind: schema.Blob, Length: schema.PlainLength}, usual: []string{"", "\xc3"}},
	{Type: schema.Type{Kind: schema.JSON}, usual: []string{"null", `{"a": 1.5, "bb": [1, "x"]}`}},
	{Type: schema.Type{Kind: schema.Geometry, Shape: "point"}, usual: []string{"\x00\x00\x00\x00\x01\x01\x00\x00\x00" + strings.Repeat("\x40", 16)}},
	{Type: schema.Type{Kind: schema.Embedding, Length: 1}, usual: []string{"\x00\x00\x80\x3f"}},
	{Type: schema.Type{Kind: schema.Inet4}, usual: []string{"192.0.2.1"}},
	{Type: schema.Type{Kind: schema.Inet6}, usual: []string{"2001:db8::2:3:4:5:6"}},
	{Type: schema.Type{Kind: schema.UUID}, usual: []string{"123e4567-e89b-12d3-a456-426614174000"}},
}

// everyKind returns a table with a column for each sample, and random rows.
func everyKind(t testing.TB, seed uint64, rows int, withOdd bool) (*schema.Table, *textRows) {
	random := rand.New(rand.NewPCG(seed, 0))
	table := &schema.Table{
		Name: tableName, Collation: bin, AutoIncrement: 9, Options: "COMMENT='it''s; (' /*!50100 PARTITION BY KEY () */",
		PrimaryKey: []schema.KeyPart{{Column: 4}}, Indexes: []schema.Index{{Name: "i", Parts: []schema.KeyPart{{Column: 28, Prefix: 3}}}},
	}
	texts := make([][]string, rows)
	for i, sample := range samples {
		notNull, choices := random.IntN(3) == 0, slices.Clone(sample.usual)
		table.Columns = append(table.Columns, schema.Column{Name: fmt.Sprintf("c.%d é", i), Type: sample.Type, NotNull: notNull})
		if withOdd && random.IntN(2) == 0 {
			choices = append(choices, sample.odd...)
		}
		if !notNull {
			choices = append(choices, slices.Repeat([]string{sinktest.Null}, []int{0, 1, 500}[random.IntN(3)])...)
		}
		for row := range texts {
			texts[row] = append(texts[row], choices[random.IntN(len(choices))])
		}
	}
	return table, rowsOf(t, table, texts)
}

func checkRoundTrip(t *testing.T, name string, table *schema.Table, rows *textRows, chunkBytes int) *sinktest.Sink {
	t.Helper()
	file := written(t, name, table, rows, 3)
	if !bytes.Equal(file, written(t, name, table, rows, 1)) {
		t.Errorf("%s depends on the number of workers", name)
	}
	sink, err := load(itemOf(name, file), formats.Settings{ChunkBytes: chunkBytes})
	if err != nil {
		t.Fatal(err)
	}
	got := sink.Tables[0]
	if !reflect.DeepEqual(got.Schema, table) || len(got.Rows) != len(rows.texts) {
		t.Fatalf("%s: got %d rows of %+v, with the warnings %v", name, len(got.Rows), got.Schema, sink.Warnings)
	}
	for i, row := range got.Rows {
		for column, want := range rows.texts[i] {
			if row[column] != want || got.Lines[i] != int64(i+1) {
				t.Fatalf("%s, row %d, %s: got %q in row %d, want %q", name, i+1, &rows.types[column], row[column], got.Lines[i], want)
			}
		}
	}
	return sink
}

func TestEveryKindComesBack(t *testing.T) {
	t.Parallel()
	for seed, count := range []int{0, 1, 2, 9, 64, 65, 130, 300} {
		table, rows := everyKind(t, uint64(seed), count, true)
		for name := range writers {
			checkRoundTrip(t, name, table, rows, 1<<(2*seed))
		}
	}
}

func TestLargeTableComesBackInChunks(t *testing.T) {
	t.Parallel()
	table := tableOf("id", schema.Type{Kind: schema.Int}, "word", schema.Type{Kind: schema.VarChar, Length: 9, Collation: bin})
	texts := make([][]string, 170_000)
	for i := range texts {
		texts[i] = []string{fmt.Sprint(i), []string{"a", "bb", sinktest.Null}[i%3]}
	}
	rows := rowsOf(t, table, texts)
	for _, name := range []string{"t.parquet", "t.arrow"} {
		if sink := checkRoundTrip(t, name, table, rows, 1<<15); len(sink.Hashes) < 5 {
			t.Errorf("%s has only %d chunks", name, len(sink.Hashes))
		}
	}
}

// tableOf takes pairs of a name and a type.
func tableOf(columns ...any) *schema.Table {
	table := &schema.Table{Name: tableName}
	for pair := range slices.Chunk(columns, 2) {
		table.Columns = append(table.Columns, schema.Column{Name: pair[0].(string), Type: pair[1].(schema.Type)})
	}
	return table
}
