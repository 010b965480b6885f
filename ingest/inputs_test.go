package ingest_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/ingest"
	"github.com/pbxtload/pbxtload/schema"
)

func TestSourcedFileWithoutRowsCountsAsContent(t *testing.T) {
	dir := t.TempDir()
	script := writeFile(t, dir, "load.sql", "CREATE TABLE t (at TIMESTAMP);\nsource zone.sql\nINSERT INTO t VALUES ('2024-01-01 12:00:00');\n")
	o := ingest.Options{Inputs: []string{script}, Into: filepath.Join(dir, "store"), Mode: engine.Replace}
	for zone, want := range map[string]string{"+01:00": "2024-01-01 11:00:00", "+02:00": "2024-01-01 10:00:00"} {
		writeFile(t, dir, "zone.sql", "SET time_zone = '"+zone+"';\n")
		if mustLoad(t, o).AlreadyLoaded || !mustLoad(t, o).AlreadyLoaded {
			t.Errorf("in zone %s, only the second load should be known", zone)
		}
		checkTable(t, o.Into, [][]string{{want}})
	}
}

func TestColumnOfNullsTakesTheTypeOfOtherFiles(t *testing.T) {
	for _, contents := range [][]string{
		{"id,v\n1,\n", "id,v\n2,5\n"},
		{"id,v\n1,\"\"\n", `{"id":2,"v":5}`},
		{`{"id":1,"v":null}`, "id,v\n2,5\n"},
	} {
		dir := t.TempDir()
		inputs := []string{writeFile(t, dir, "a", contents[0]), writeFile(t, dir, "b", contents[1])}
		o := ingest.Options{Inputs: inputs, Into: filepath.Join(dir, "store"), Reading: ingest.Reading{Table: "t"}}
		mustLoad(t, o)
		if got := checkTable(t, o.Into, [][]string{{"1", null}, {"2", "5"}}).Columns[1].Type; got.Kind != schema.BigInt {
			t.Errorf("%q gave the type %s", contents, &got)
		}
	}
}

func TestPartitionsAreColumnsHoweverTheyAreNamed(t *testing.T) {
	table := filepath.Join(t.TempDir(), "t")
	files := []string{filepath.Join(table, "year=2020", "part-0.arrow"), filepath.Join(table, "year=2021", "part-1.arrow")}
	for id, path := range files {
		writeArrowRow(t, path, int64(id))
	}
	for _, inputs := range [][]string{{table}, files, {filepath.Join(table, "*")}, {filepath.Join(table, "*", "*.arrow")}} {
		o := ingest.Options{Inputs: inputs, Into: filepath.Join(t.TempDir(), "store")}
		mustLoad(t, o)
		checkTable(t, o.Into, [][]string{{"0", "2020"}, {"1", "2021"}})
	}
}

func writeArrowRow(t *testing.T, path string, id int64) {
	t.Helper()
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil))
	builder.Field(0).(*array.Int64Builder).Append(id)
	var content bytes.Buffer
	w := ipc.NewWriter(&content, ipc.WithSchema(builder.Schema()))
	if err := errors.Join(w.Write(builder.NewRecord()), w.Close(), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Dir(path), filepath.Base(path), content.String())
}
