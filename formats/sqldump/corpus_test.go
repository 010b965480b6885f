package sqldump_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/sqldump"
)

// realDumps returns, by name, the shared dumps that a real mysqldump wrote in full.
func realDumps(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../../shared/corpus/dumps/m*/input.sql")
	if len(paths) == 0 {
		t.Skip("no shared corpus")
	}
	dumps := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if bytes.Contains(content, []byte("@OLD_SQL_MODE")) {
			dumps[filepath.Base(filepath.Dir(path))] = string(content)
		}
	}
	return dumps
}

func TestRealDumpsAtAnyChunkSize(t *testing.T) {
	for name, dump := range realDumps(t) {
		whole, err := testCase{text: dump}.run(1 << 16)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if parts, err := (testCase{text: dump}).run(90); err != nil || parts.describe() != whole.describe() {
			t.Errorf("%s differs in small chunks: %v", name, err)
		}
	}
}

func TestRealDumpsAreRefusedWhereverCut(t *testing.T) {
	dumps := realDumps(t)
	for _, name := range []string{"mysql-programs", "mariadb-versioned"} {
		dump := dumps[name]
		first, last := strings.Index(dump, "-- Host"), strings.LastIndex(dump, ";")
		for n := first; n < last; n++ {
			if dump[n-1] != ';' && n%23 != 0 {
				continue
			}
			err := new(recorder).read(script(dump[:n]), formats.Settings{ChunkBytes: 4096}, sqldump.Options{})
			if err == nil || !strings.Contains(err.Error(), "cut off") {
				t.Errorf("%s, cut after %q: got %v", name, dump[max(n-40, 0):n], err)
			}
		}
	}
}

func TestRealMydumperFolderWithALostFile(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/corpus/dumps/mydumper-chunked/input/*")
	if len(paths) == 0 {
		t.Skip("no shared corpus")
	}
	for lost, refused := range map[string]bool{"nothing": false, "east.purchase.00002.sql": true} {
		var items []input.Item
		for _, path := range paths {
			if name := filepath.Base(path); name != lost {
				content, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				items = append(items, input.Item{Input: input.Bytes(name, content), Folder: "export", Path: name})
			}
		}
		err := new(recorder).read(items, formats.Settings{ChunkBytes: 4096, Strict: true}, sqldump.Options{})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), lost) {
			t.Errorf("without %s: got %v", lost, err)
		}
	}
}
