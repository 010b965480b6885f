package columnar_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/internal/sinktest"
)

const corpus = "../../../../shared/corpus/parquet"

// python returns an interpreter that has pyarrow.
func python(t *testing.T) string {
	t.Helper()
	program := cmp.Or(os.Getenv("PBXTLOAD_PYTHON"), "python3")
	if err := exec.Command(program, "-c", "import pyarrow").Run(); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("%s has no pyarrow: %v", program, err)
		}
		t.Skip("no pyarrow; set PBXTLOAD_PYTHON to a Python that has it")
	}
	return program
}

func run(t *testing.T, stdin []byte, program string, args ...string) {
	t.Helper()
	command := exec.Command(program, args...)
	command.Stdin = bytes.NewReader(stdin)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// loadPath loads a file, and checks that smaller chunks give the same rows.
func loadPath(t *testing.T, path string) *sinktest.Table {
	t.Helper()
	in, err := input.File(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	whole, err := load([]input.Item{{Input: in}}, formats.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	size := len(whole.Tables[0].Rows) * len(whole.Tables[0].Schema.Columns)
	for _, s := range []formats.Settings{{ChunkBytes: 1 + size/20, Thorough: true, Workers: 2}, {ChunkBytes: 1 + size/3}} {
		if cut, err := load([]input.Item{{Input: in}}, s); err != nil || !reflect.DeepEqual(cut.Tables[0], whole.Tables[0]) {
			t.Errorf("%s: chunks of %d bytes give other rows: %v", path, s.ChunkBytes, err)
		}
	}
	return whole.Tables[0]
}

func compareWithPyarrow(t *testing.T, pattern string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	var cases []map[string]any
	for _, path := range paths {
		table := loadPath(t, path)
		var names []string
		for _, column := range table.Schema.Columns {
			names = append(names, column.Name)
		}
		rows := make([][][]byte, len(table.Rows))
		for i, row := range table.Rows {
			rows[i] = make([][]byte, len(row))
			for j, text := range row {
				if text != sinktest.Null {
					rows[i][j] = []byte(text)
				}
			}
		}
		cases = append(cases, map[string]any{"path": path, "names": names, "rows": rows})
	}
	encoded, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	run(t, encoded, python(t), "testdata/compare.py")
}

func TestCorpusAgreesWithPyarrow(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(corpus); err != nil {
		t.Skip("no corpus")
	}
	compareWithPyarrow(t, corpus+"/*/input.parquet")
}

func TestFilesFromPyarrow(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	run(t, nil, python(t), "testdata/generate.py", folder)
	compareWithPyarrow(t, folder+"/*")
}

func TestPyarrowReadsOurFiles(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	table, rows := everyKind(t, 1, 60, false)
	for name := range writers {
		if err := os.WriteFile(filepath.Join(folder, name), withoutDefinition(written(t, name, table, rows, 2)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	compareWithPyarrow(t, folder+"/*")
}

// withoutDefinition makes our file look like another tool's, to be read by its types alone.
func withoutDefinition(file []byte) []byte {
	return bytes.ReplaceAll(file, []byte("pbxtload.table"), []byte("something.else"))
}

func TestFilesFromDuckDB(t *testing.T) {
	t.Parallel()
	duckdb, err := exec.LookPath("duckdb")
	if err != nil {
		t.Skip("no duckdb")
	}
	const query = `SELECT i, (i * 7 % 5)::UTINYINT AS small, nullif(i % 3, 0) * -0.25 AS price, i / 7 AS ratio,
		'name ' || i AS name, i % 2 = 0 AS even, DATE '1899-12-25' + i::INT AS day, md5(i::TEXT)::UUID AS id,
		TIMESTAMP '2024-02-28' + to_seconds(i * 977) + to_microseconds(i // 4150) AS late_fraction,
		{'list': range(i % 3), 'map': MAP {'k': i}} AS nested FROM range(4200) AS t(i)`
	folder := t.TempDir()
	var script strings.Builder
	for i, options := range []string{"COMPRESSION zstd", "PARQUET_VERSION v2, ROW_GROUP_SIZE 2048, COMPRESSION lz4"} {
		fmt.Fprintf(&script, "COPY (%s) TO '%s/%d.parquet' (%s);\n", query, folder, i, options)
	}
	fmt.Fprintf(&script, "COPY (SELECT INTERVAL '14 months 3 days 1.5 seconds') TO '%s/interval' (FORMAT parquet);", folder)
	run(t, []byte(script.String()), duckdb)
	if got := loadPath(t, folder+"/interval").Rows[0][0]; got != `{"months":14,"days":3,"nanoseconds":1500000000}` {
		t.Errorf("the interval is %s", got)
	}
	compareWithPyarrow(t, folder+"/*.parquet")
}
