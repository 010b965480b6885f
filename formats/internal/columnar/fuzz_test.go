package columnar_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/arrowipc"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/internal/sinktest"
	"github.com/pbxtload/pbxtload/formats/parquet"
)

var errTooManyRows = errors.New("a few bytes can honestly hold more rows than a test has time for")

// boundedSink gives up on long tables.
type boundedSink struct{ sinktest.Sink }

type boundedOutput struct{ formats.Output }

func (boundedOutput) Flush() error { return errTooManyRows }

func (s *boundedSink) Rows(chunk formats.Chunk) error {
	if len(s.Tables[0].Rows) > 5000 {
		return errTooManyRows
	}
	parse := chunk.Parse
	chunk.Parse = func(out formats.Output) error { return parse(boundedOutput{out}) }
	return s.Sink.Rows(chunk)
}

// checkDamaged reads any bytes in large and small chunks, and returns what was wrong with them.
func checkDamaged(t *testing.T, file []byte, open func([]input.Item, formats.Settings) formats.Source) error {
	var sinks [2]boundedSink
	for i, chunkBytes := range []int{0, 1 + len(file)/40} {
		err := open(itemOf("t", file), formats.Settings{Name: tableName, ChunkBytes: chunkBytes}).Read(t.Context(), &sinks[i])
		if _, located := errors.AsType[*formats.Error](err); located || errors.Is(err, formats.ErrMisfit) || errors.Is(err, errTooManyRows) {
			return err
		} else if err != nil {
			t.Fatalf("an error with no place: %v", err)
		}
	}
	if !reflect.DeepEqual(sinks[0].Tables, sinks[1].Tables) {
		t.Fatal("the rows depend on the size of chunks")
	}
	return nil
}

func FuzzParquet(f *testing.F) {
	table, rows := everyKind(f, 1, 9, true)
	f.Add(written(f, "t.parquet", table, rows, 1))
	paths, _ := filepath.Glob(corpus + "/*/input.parquet")
	for _, path := range paths {
		if file, err := os.ReadFile(path); err == nil && len(file) < 5000 {
			f.Add(file)
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		// The decoding is ours, and must not even lean on the recovery from panics.
		if err := checkDamaged(t, file, parquet.New); err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Fatal(err)
		}
	})
}

func FuzzArrow(f *testing.F) {
	table, rows := everyKind(f, 1, 9, true)
	f.Add(written(f, "t.arrow", table, rows, 1))
	f.Add(withoutDefinition(written(f, "t.arrows", table, rows, 1)))
	f.Fuzz(func(t *testing.T, file []byte) { _ = checkDamaged(t, file, arrowipc.New) })
}
