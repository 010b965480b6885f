package ingest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/ingest"
	"github.com/pbxtload/pbxtload/internal/vfs"
)

var errDisk = errors.New("the disk failed")

// tripFS calls trip in place of every sync of a file after the first few.
type tripFS struct {
	vfs.FS
	syncs atomic.Int64
	trip  func() error
}

func tripAfter(syncs int, trip func() error) *tripFS {
	fs := &tripFS{FS: vfs.OS, trip: trip}
	fs.syncs.Store(int64(syncs))
	return fs
}

func (fs *tripFS) Create(path string) (vfs.File, error) {
	file, err := fs.FS.Create(path)
	return tripFile{file, fs}, err
}

type tripFile struct {
	vfs.File
	fs *tripFS
}

func (f tripFile) Sync() error {
	if f.fs.syncs.Add(-1) < 0 {
		return f.fs.trip()
	}
	return f.File.Sync()
}

// tickets is a CSV file in which most ids are left to auto-increment, and some rows are bad.
type tickets struct {
	csv      string
	rows     [][]string
	badLines []int64
	nextID   uint64
}

const ticketsTable = "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n SMALLINT NOT NULL, pad TEXT, KEY (n)) AUTO_INCREMENT=10;"

func newTickets(count int) tickets {
	k := tickets{nextID: 10}
	lines, pad := []string{"id,n,pad"}, strings.Repeat("x", 30)
	for n := range count {
		id := ""
		switch {
		case n%97 == 5:
			lines = append(lines, ",bad,"+pad)
			k.badLines = append(k.badLines, int64(len(lines)))
			continue
		case n%150 == 20:
			k.nextID += 1000
			id = fmt.Sprint(k.nextID)
		}
		lines = append(lines, fmt.Sprintf("%s,%d,%s", id, n%1000, pad))
		k.rows = append(k.rows, []string{fmt.Sprint(k.nextID), fmt.Sprint(n % 1000), pad})
		k.nextID++
	}
	k.csv = strings.Join(lines, "\n") + "\n"
	return k
}

func (k tickets) options(t *testing.T) ingest.Options {
	dir := t.TempDir()
	return ingest.Options{
		Inputs: []string{writeFile(t, dir, "t.csv", k.csv)}, Into: filepath.Join(dir, "store"),
		Reading:    ingest.Reading{Schema: writeFile(t, dir, "schema.sql", ticketsTable)},
		MaxRejects: 1000, Rejects: filepath.Join(dir, "rejects.jsonl"), BatchRows: int64(len(k.rows) / 6), Workers: 3,
	}
}

func (k tickets) check(t *testing.T, o ingest.Options, summary *ingest.Summary) {
	t.Helper()
	if table := checkTable(t, o.Into, k.rows); table.AutoIncrement != k.nextID {
		t.Errorf("the next id is %d, want %d", table.AutoIncrement, k.nextID)
	}
	content, err := os.ReadFile(o.Rejects)
	if err != nil {
		t.Fatal(err)
	}
	var lines []int64
	for line := range strings.Lines(string(content)) {
		var record struct{ Line int64 }
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, record.Line)
	}
	if !slices.Equal(lines, k.badLines) {
		t.Errorf("rejected the lines %v, want %v", lines, k.badLines)
	}
	if !summary.AlreadyLoaded && (summary.RowsLoaded != int64(len(k.rows)) || summary.RowsRejected != int64(len(lines))) {
		t.Errorf("the summary has %d rows loaded and %d rejected", summary.RowsLoaded, summary.RowsRejected)
	}
}

func TestResumeAfterAStopAtEverySync(t *testing.T) {
	k, random := newTickets(900), rand.New(rand.NewPCG(5, 5))
	for _, interrupt := range []bool{false, true} {
		resumedAt := map[int64]bool{}
		for syncs := 0; ; syncs++ {
			o := k.options(t)
			ctx, cancel := context.WithCancel(t.Context())
			stopped, want := o, errDisk
			if stopped = vfs.With(stopped, tripAfter(syncs, func() error { return errDisk })); interrupt {
				stopped, want = vfs.With(stopped, tripAfter(syncs, func() error { cancel(); return nil })), context.Canceled
			}
			_, err := ingest.Load(ctx, stopped)
			if cancel(); err == nil {
				break
			} else if !errors.Is(err, want) {
				t.Fatalf("stopped after %d syncs: got %v, want %v", syncs, err, want)
			}
			summary := mustLoad(t, withRandomResources(o, random))
			k.check(t, o, summary)
			resumedAt[summary.RowsResumed] = true
		}
		// How far an interrupted load gets depends on how far its workers were ahead.
		if len(resumedAt) < 2 || !interrupt && (len(resumedAt) < 5 || !resumedAt[int64(len(k.rows))]) {
			t.Errorf("resumed only after these numbers of rows: %v", resumedAt)
		}
	}
}

func TestChangesStartAfresh(t *testing.T) {
	k := newTickets(900)
	changed := newTickets(900)
	changed.csv, changed.rows[3][1] = strings.Replace(k.csv, ",3,", ",4,", 1), "4"
	for name, c := range map[string]struct {
		want   tickets
		change func(o *ingest.Options)
		notice string
	}{
		"one byte":     {changed, func(*ingest.Options) {}, "input changed"},
		"a short file": {newTickets(30), func(*ingest.Options) {}, "input changed"},
		"an option":    {k, func(o *ingest.Options) { o.Indexes = []string{"pad(3)"} }, "options or inputs changed"},
		"the rejects":  {k, func(o *ingest.Options) { os.Remove(o.Rejects) }, "rejects file"},
	} {
		t.Run(name, func(t *testing.T) {
			o := k.options(t)
			stopped := o
			stopped = vfs.With(stopped, tripAfter(9, func() error { return errDisk }))
			if _, err := ingest.Load(t.Context(), stopped); !errors.Is(err, errDisk) {
				t.Fatal(err)
			}
			writeFile(t, filepath.Dir(o.Into), "t.csv", c.want.csv)
			c.change(&o)
			var notices string
			o.Notify = func(message string) { notices += message }
			summary := mustLoad(t, o)
			if summary.RowsResumed != 0 || !strings.Contains(notices, c.notice) {
				t.Errorf("resumed %d rows, with the notices %q", summary.RowsResumed, notices)
			}
			c.want.check(t, o, summary)
		})
	}
}

func TestResumeFromAPipe(t *testing.T) {
	k := newTickets(70000) // longer than the sample that the reader waits for
	o := k.options(t)
	o.Inputs = []string{"-"}
	breakPipe := func(content string) {
		o.Stdin = io.MultiReader(strings.NewReader(content[:len(content)*3/4]), iotest.ErrReader(errDisk))
		if _, err := ingest.Load(t.Context(), o); !errors.Is(err, errDisk) {
			t.Fatalf("got %v from a pipe that broke", err)
		}
	}
	breakPipe(strings.Replace(k.csv, ",3,", ",4,", 1))
	o.Stdin = strings.NewReader(k.csv)
	if _, err := ingest.Load(t.Context(), o); !errors.Is(err, engine.ErrRefused) {
		t.Fatalf("got %v from a pipe that changed", err)
	}
	breakPipe(k.csv) // which would be refused too, had the staging been kept
	o.Stdin = strings.NewReader(k.csv)
	summary := mustLoad(t, o)
	if k.check(t, o, summary); summary.RowsResumed == 0 {
		t.Error("no rows were resumed")
	}
	o.Stdin, o.Workers, o.BatchRows = strings.NewReader(k.csv), 1, 0
	if !mustLoad(t, o).AlreadyLoaded {
		t.Error("the same pipe was loaded twice")
	}
	k.check(t, o, summary)
}

func TestBadRowEndsALoadFromASilentPipe(t *testing.T) {
	k := newTickets(70000)
	o := k.options(t)
	silent, writer := io.Pipe()
	defer writer.Close()
	o.Inputs, o.Stdin, o.MaxRejects = []string{"-"}, io.MultiReader(strings.NewReader(k.csv), silent), 400
	if _, err := ingest.Load(t.Context(), o); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("line %d,", k.badLines[400])) {
		t.Errorf("got %v", err)
	}
}
