package crashtest

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/ingest"
	"github.com/pbxtload/pbxtload/internal/vfs"
)

// orderVariable makes the test binary carry out an order in place of the tests.
const orderVariable = "CRASHTEST_ORDER"

// order is the work of a child process. All roles but "load" end with their standard input.
type order struct {
	Role, Store   string
	Input, Schema string
	// Number is the change to the disk at which a load dies, or the first transfer to make.
	Number int64
}

func TestMain(m *testing.M) {
	text, isChild := os.LookupEnv(orderVariable)
	if !isChild {
		os.Exit(m.Run())
	}
	var o order
	must(0, json.Unmarshal([]byte(text), &o))
	if o.Role == "load" {
		must(o.load(os.Stdin, &mortalFS{FS: vfs.OS, last: o.Number}))
		return
	}
	go map[string]func(order){"bank": transferForEver, "read": readForEver}[o.Role](o)
	must(io.Copy(io.Discard, os.Stdin))
}

func (o order) command(t *testing.T) *exec.Cmd {
	child := exec.CommandContext(t.Context(), must(os.Executable()))
	child.Env, child.Stderr = append(os.Environ(), orderVariable+"="+string(must(json.Marshal(o)))), os.Stderr
	return child
}

// start starts a child that lives until the test ends at most, and returns its output.
func (o order) start(t *testing.T) (*os.Process, *bufio.Scanner) {
	child := o.command(t)
	must(child.StdinPipe())
	output := must(child.StdoutPipe())
	must(0, child.Start())
	t.Cleanup(func() { _ = child.Wait() }) // it has been killed
	return child.Process, bufio.NewScanner(output)
}

func (o order) load(stdin io.Reader, fs vfs.FS) (*ingest.Summary, error) {
	return ingest.Load(context.Background(), vfs.With(ingest.Options{
		Inputs: []string{o.Input}, Stdin: stdin, Into: o.Store, BatchRows: 500,
		Reading: ingest.Reading{Schema: o.Schema, Table: "t"},
	}, fs))
}

// mortalFS is the real filesystem, but kills the process at a given write, rename or remove.
type mortalFS struct {
	vfs.FS
	changes atomic.Int64
	last    int64
}

func (fs *mortalFS) count() {
	if fs.changes.Add(1) == fs.last {
		must(0, must(os.FindProcess(os.Getpid())).Kill())
		select {}
	}
}

func (fs *mortalFS) Rename(from, to string) error { fs.count(); return fs.FS.Rename(from, to) }
func (fs *mortalFS) Remove(path string) error     { fs.count(); return fs.FS.Remove(path) }

func (fs *mortalFS) Create(path string) (vfs.File, error) {
	file, err := fs.FS.Create(path)
	return mortalFile{file, fs}, err
}

type mortalFile struct {
	vfs.File
	fs *mortalFS
}

func (f mortalFile) WriteAt(p []byte, offset int64) (int, error) {
	f.fs.count()
	return f.File.WriteAt(p, offset)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}

func TestAKilledLoadResumes(t *testing.T) {
	const stages = 5
	rows := shuffled(rowsFrom(0, 3000, seeded(3)), seeded(4))
	text, want := csvOf(rows), state{1, 1, tableText("t", rows, "by_word")}
	for name, input := range map[string]string{
		"file": writeFile(t, "t.csv", text), "gzip": writeFile(t, "t.csv.gz", gzipped(text)), "pipe": "-",
	} {
		t.Run(name, func(t *testing.T) {
			o := order{Role: "load", Store: t.TempDir(), Input: input, Schema: writeFile(t, "schema.sql", wordTable)}
			counter, resumed := &mortalFS{FS: vfs.OS}, false
			must(o.load(strings.NewReader(text), counter))
			for seed := range *seeds * stages {
				// A point in each fifth of the load.
				share := (float64(seed%stages) + seeded(seed).Float64()) / stages
				o.Store, o.Number = filepath.Join(t.TempDir(), "store"), 1+int64(share*float64(counter.changes.Load()))
				child := o.command(t)
				if child.Stdin = strings.NewReader(text); child.Run() == nil {
					t.Fatalf("the load outlived change %d", o.Number)
				}
				if found, err := stateOf(o.Store, engine.Options{}); err != nil || found != want && found != (state{}) {
					t.Fatalf("killed at change %d: found %v, %v", o.Number, found, err)
				}
				summary := must(o.load(strings.NewReader(text), nil))
				if found, err := stateOf(o.Store, engine.Options{}); err != nil || found != want {
					t.Fatalf("killed at change %d and run again: found %v, %v; want %v", o.Number, found, err, want)
				}
				resumed = resumed || summary.RowsResumed > 0
			}
			if !resumed {
				t.Error("no rerun resumed")
			}
		})
	}
}

// transferForEver prints the number of each transfer once its commit is acknowledged.
func transferForEver(o order) {
	db := must(engine.OpenDB(o.Store, engine.Options{Memory: 4 * bankMemory}))
	var next atomic.Int64
	for range 4 {
		go func() {
			for {
				transfer := o.Number + next.Add(1)
				if must(0, makeTransfer(db, transfer)); !abandoned(transfer) {
					fmt.Println(transfer)
				}
			}
		}()
	}
}

func TestAKilledProcessKeepsEveryAcknowledgedCommit(t *testing.T) {
	store := t.TempDir()
	must(ingest.Load(t.Context(), ingest.Options{Inputs: []string{writeFile(t, "bank.sql", bankDump)}, Into: store}))
	var acknowledged []int64
	for seed := range *seeds * 5 {
		child, output := order{Role: "bank", Store: store, Number: int64(seed) << 32}.start(t)
		left := 1 + seeded(seed).IntN(100)
		for output.Scan() {
			acknowledged = append(acknowledged, must(strconv.ParseInt(output.Text(), 10, 64)))
			if left--; left == 0 {
				must(0, child.Kill())
			}
		}
		if left > 0 {
			t.Fatal("the child ended by itself")
		}
		must(child.Wait())
		if err := auditAfterStop(store, engine.Options{}, acknowledged); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
