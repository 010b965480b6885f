package ingest_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/ingest"
)

func openPlace(t *testing.T, names ...string) *ingest.Place {
	t.Helper()
	p, err := ingest.OpenPlace(t.Context(), ingest.PlaceOptions{}, names...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func TestRowsAreCountedWhereThePlaceDoesNotKnowThem(t *testing.T) {
	dir := t.TempDir()
	a, b := writeFile(t, dir, "a.csv", "id,v\n1,5\n2,6\n"), writeFile(t, dir, "b.csv", "id,v\n1,5\n")
	both, one := openPlace(t, a, b), openPlace(t, b)
	both.Tables[0].Rows = 0 // as on a server
	for _, format := range []string{"csv", "parquet", "arrow", "sql"} {
		done, err := both.Export(t.Context(), ingest.ExportOptions{Table: "a", Format: format, Stdout: io.Discard})
		if err != nil || done[0].Rows != 2 {
			t.Errorf("%s: %v, %v", format, done, err)
		}
	}
	if got, err := both.Compare(t.Context(), one, ingest.CompareOptions{}); err != nil || got[0].Found != 2 {
		t.Errorf("extra table: %+v, %v", got, err)
	}
	if got, err := one.Compare(t.Context(), both, ingest.CompareOptions{}); err != nil || got[1].Expected != 2 {
		t.Errorf("missing table: %+v, %v", got, err)
	}
}

func TestDiffIsWrittenThroughALink(t *testing.T) {
	dir := t.TempDir()
	target, link := writeFile(t, dir, "target", ""), filepath.Join(dir, "link")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	a, b := openPlace(t, writeFile(t, dir, "a.csv", "id,v\n1,ash\n")), openPlace(t, writeFile(t, dir, "b.csv", "id,v\n1,elm\n"))
	if _, err := a.Compare(t.Context(), b, ingest.CompareOptions{Diff: link}); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(target); err != nil || !strings.Contains(string(got), "elm") {
		t.Errorf("the link's target holds %q, %v", got, err)
	}
}
