package ingest_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/ingest"
)

func TestRerunPassesOverItsRejects(t *testing.T) {
	for _, named := range []bool{false, true} {
		dir := t.TempDir()
		writeFile(t, dir, "t.csv", "id,v\n1,5\n2,6\n3,7,8\n")
		o := ingest.Options{Inputs: []string{dir}, Into: filepath.Join(dir, "s.pbxt"), Mode: engine.Append, MaxRejects: 9}
		if named {
			o.Rejects = filepath.Join(dir, "bad.jsonl")
		}
		if mustLoad(t, o).RowsRejected != 1 || !mustLoad(t, o).AlreadyLoaded {
			t.Errorf("with --rejects %q, want one reject and then a known load", o.Rejects)
		}
		checkTable(t, o.Into, [][]string{{"1", "5"}, {"2", "6"}})
	}
}

func TestTabTableMayBeNamedLikeADocument(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "notice.sql", "-- MySQL dump 10.13\nCREATE TABLE `notice` (id INT);\n-- Dump completed\n")
	writeFile(t, dir, "notice.txt", "1\n2\n")
	writeFile(t, dir, "README.txt", "Read me.\n")
	if s := mustLoad(t, ingest.Options{Inputs: []string{dir}, Into: filepath.Join(t.TempDir(), "s")}); s.RowsLoaded != 2 {
		t.Errorf("loaded %d rows, want 2", s.RowsLoaded)
	}
}

func TestOverlappingInputsWarn(t *testing.T) {
	dir := t.TempDir()
	inputs := []string{dir, writeFile(t, dir, "t.csv", "id,v\n1,5\n")}
	for n, want := range []bool{false, true} {
		s := mustLoad(t, ingest.Options{Inputs: inputs[:n+1], Into: filepath.Join(t.TempDir(), "s")})
		if slices.ContainsFunc(s.Warnings, func(w ingest.Warning) bool { return w.Kind == "file loaded again" }) != want {
			t.Errorf("%v gave the warnings %v", inputs[:n+1], s.Warnings)
		}
	}
}
