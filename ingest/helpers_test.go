package ingest_test

import (
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/ingest"
	"github.com/pbxtload/pbxtload/schema"
)

// null stands for NULL in the rows of a model.
const null = "\x00NULL"

// modelChain is the chain by its definition, over rows that are in order.
func modelChain(rows [][]string) string {
	chain := ""
	for _, row := range rows {
		values := slices.DeleteFunc(slices.Clone(row), func(v string) bool { return v == null })
		chain = fmt.Sprintf("%x", sha1.Sum([]byte(strings.Join(append([]string{chain}, values...), "#"))))
	}
	return chain
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, o ingest.Options) *ingest.Summary {
	t.Helper()
	s, err := ingest.Load(t.Context(), o)
	if err != nil {
		t.Fatalf("load of %v: %v", o.Inputs, err)
	}
	if s.RowsRead != s.RowsLoaded+s.RowsFiltered+s.RowsRejected+s.RowsDuplicate+s.RowsDropped {
		t.Errorf("the summary does not account for every row: %+v", s)
	}
	return s
}

// checkTable reads table t of a store, compares it with the model and returns its definition.
func checkTable(t *testing.T, dir string, want [][]string) *schema.Table {
	t.Helper()
	store, err := engine.Open(dir, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	snapshot, err := store.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	defer snapshot.Close()
	table := snapshot.Table(schema.Name{Database: "main", Table: "t"})
	if table == nil {
		t.Fatal("the store has no table t")
	}
	rows, err := table.Scan()
	if err != nil {
		t.Fatal(err)
	}
	got, err := checksum.Sum(t.Context(), rows, checksum.Options{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	if got.Rows != int64(len(want)) || got.Chain != modelChain(want) {
		t.Fatalf("got %d rows with chain %s, want %d with %s", got.Rows, got.Chain, len(want), modelChain(want))
	}
	return table.Schema()
}
