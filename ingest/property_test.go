package ingest_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/apache/arrow/go/v15/parquet/pqarrow"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/ingest"
)

const ordersColumns = `id INT NOT NULL, amount DECIMAL(12,2), day DATE, placed DATETIME, state ENUM('new','paid'), note VARCHAR(40)`

// randomOrders returns rows of ordersColumns as MySQL prints them, with distinct ids.
func randomOrders(random *rand.Rand) [][]string {
	words := []string{"plain", "a,b", `say "hi"`, "it's", "two\nlines", `back\slash`, "Zoë", "日本", "", " ", "#", "),("}
	ids := random.Perm(1 + random.IntN(1500))
	if random.IntN(3) == 0 {
		slices.Sort(ids)
	}
	rows := make([][]string, len(ids))
	for i, id := range ids {
		moment := time.Unix(random.Int64N(2e9), 0).UTC()
		rows[i] = []string{
			strconv.Itoa(id*7 - 500), fmt.Sprintf("%s%d.%02d", []string{"", "-"}[random.IntN(2)], 1+random.IntN(1e6), random.IntN(100)),
			moment.Format(time.DateOnly), moment.Format(time.DateTime), []string{"new", "paid"}[random.IntN(2)],
			words[random.IntN(len(words))] + words[random.IntN(len(words))],
		}
		if random.IntN(3) == 0 {
			rows[i][1+random.IntN(5)] = null
		}
	}
	return rows
}

func joinRow(row []string, nullText string, quote func(string) string) string {
	fields := make([]string, len(row))
	for i, value := range row {
		if fields[i] = nullText; value != null {
			fields[i] = quote(value)
		}
	}
	return strings.Join(fields, ",")
}

func asCSV(rows [][]string) string {
	lines := []string{"id,amount,day,placed,state,note"}
	for _, row := range rows {
		lines = append(lines, joinRow(row, "", func(v string) string {
			if v != "" && !strings.ContainsAny(v, ",\"\n ") {
				return v
			}
			return `"` + strings.ReplaceAll(v, `"`, `""`) + `"`
		}))
	}
	return strings.Join(lines, "\n") + "\n"
}

func asDump(create string, rows [][]string, perInsert int) string {
	escape := strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`)
	dump := create
	for some := range slices.Chunk(rows, perInsert) {
		var tuples []string
		for _, row := range some {
			tuples = append(tuples, "("+joinRow(row, "NULL", func(v string) string { return "'" + escape.Replace(v) + "'" })+")")
		}
		dump += "INSERT INTO t VALUES " + strings.Join(tuples, ",") + ";\n"
	}
	return dump
}

// asParquet uses other types than the table's, so that each column is converted.
func asParquet(t *testing.T, rows [][]string, perGroup int) string {
	t.Helper()
	var fields []arrow.Field
	names := []string{"ID", "amount", "day", "placed", "state", "note"}
	for i, kind := range []arrow.DataType{
		arrow.PrimitiveTypes.Int64, &arrow.Decimal128Type{Precision: 20, Scale: 2}, arrow.FixedWidthTypes.Date32,
		&arrow.TimestampType{Unit: arrow.Millisecond}, arrow.BinaryTypes.String, arrow.BinaryTypes.String,
	} {
		fields = append(fields, arrow.Field{Name: names[i], Type: kind, Nullable: true})
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for _, row := range rows {
		for i, value := range row {
			if value == null {
				builder.Field(i).AppendNull()
			} else if amounts, ok := builder.Field(i).(*array.Decimal128Builder); ok {
				amounts.Append(decimal128.FromI64(int64(numberOf(strings.Replace(value, ".", "", 1)))))
			} else if err := builder.Field(i).AppendValueFromString(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	var file bytes.Buffer
	table := array.NewTableFromRecords(builder.Schema(), []arrow.Record{builder.NewRecord()})
	if err := pqarrow.WriteTable(table, &file, int64(perGroup), nil, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func numberOf(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func withRandomResources(o ingest.Options, random *rand.Rand) ingest.Options {
	o.Workers = 1 + random.IntN(6)
	o.Memory = []int64{1 << 20, 16 << 20, 0}[random.IntN(3)]
	o.BatchRows = []int64{0, 40, 300, 5000}[random.IntN(4)]
	return o
}

func TestSameRowsGiveOneChain(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, dir := rand.New(rand.NewPCG(seed, 2)), t.TempDir()
			rows := randomOrders(random)
			want, keys := slices.Clone(rows), ", KEY (note(3))"
			if seed%3 > 0 {
				keys += ", PRIMARY KEY (id)"
				slices.SortFunc(want, func(a, b []string) int { return cmp.Compare(numberOf(a[0]), numberOf(b[0])) })
			}
			create := "CREATE TABLE t (" + ordersColumns + keys + ");\n"
			given := ingest.Reading{Schema: writeFile(t, dir, "schema.sql", create)}
			half := len(rows) / 2
			for i, o := range []ingest.Options{
				{Inputs: []string{writeFile(t, dir, "t.csv", asCSV(rows))}, Reading: given},
				{Inputs: []string{writeFile(t, dir, "t.sql", asDump(create, rows, 1+random.IntN(400)))}},
				{Inputs: []string{"-"}, Stdin: strings.NewReader(asDump(create, rows, 50))},
				{Inputs: []string{writeFile(t, dir, "t.parquet", asParquet(t, rows, 1+random.IntN(400)))}, Reading: given},
				{Inputs: []string{writeFile(t, dir, "a.csv", asCSV(rows[:half])), writeFile(t, dir, "b.parquet", asParquet(t, rows[half:], 99))}, Reading: given},
			} {
				o.Into = filepath.Join(dir, fmt.Sprint("store", i))
				if summary := mustLoad(t, withRandomResources(o, random)); summary.Tables[0].SHA1 != modelChain(want) {
					t.Errorf("%v: the summary has the chain %s, want %s", o.Inputs, summary.Tables[0].SHA1, modelChain(want))
				}
				checkTable(t, o.Into, want)
			}
		})
	}
}

func TestFirstBadRowIsReported(t *testing.T) {
	for seed := range uint64(30) {
		random, dir := rand.New(rand.NewPCG(seed, 3)), t.TempDir()
		// The reader finds some of these faults, and the pipeline others.
		faults := []string{"x,1", ",1", "1,2,3", "1,300"}
		lines, badLines := []string{"id,n"}, []int64{}
		for id := range 2000 {
			lines = append(lines, fmt.Sprintf("%d,%d", id, id%100))
			if id > 500 && random.IntN(40) == 0 {
				lines = append(lines, faults[random.IntN(len(faults))])
				badLines = append(badLines, int64(len(lines)))
			}
		}
		o := ingest.Options{
			Inputs: []string{writeFile(t, dir, "t.csv", strings.Join(lines, "\n"))}, DryRun: true, MaxRejects: random.Int64N(2) * 7,
			Reading: ingest.Reading{PrimaryKey: "id", Types: []string{"id=int", "n=tinyint"}},
		}
		_, err := ingest.Load(t.Context(), withRandomResources(o, random))
		if bad, ok := errors.AsType[*formats.Error](err); !ok || bad.Line != badLines[o.MaxRejects] {
			t.Errorf("seed %d: got %v, want an error at line %d", seed, err, badLines[o.MaxRejects])
		}
	}
}
