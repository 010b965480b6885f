package csv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/internal/sinktest"
	"github.com/pbxtload/pbxtload/formats/sqldump"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func linesOf(folder, name string) []string {
	text, _ := os.ReadFile(filepath.Join(folder, name)) // each of these files is optional
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

func corpusLoad(t *testing.T, folder string) (l load) {
	texts := map[string]*string{
		"--delimiter": &l.options.Delimiter, "--quote": &l.options.Quote, "--escape": &l.options.Escape,
		"--date-format": &l.options.DateFormat, "--encoding": &l.options.Encoding,
	}
	for _, arg := range linesOf(folder, "args") {
		switch flag, value, _ := strings.Cut(arg, "="); flag {
		case "--header":
			l.options.Header = new(value != "false")
		case "--decimal-comma":
			l.options.DecimalComma = new(value != "false")
		case "--skip-rows":
			l.options.SkipRows = new(must(strconv.Atoi(value)))
		case "--null":
			l.options.Null = append(l.options.Null, value)
		case "--primary-key":
			t.Skip("keys are checked by the engine")
		default:
			*texts[flag] = value
		}
	}
	if definition, err := input.File(t.Context(), filepath.Join(folder, "schema.sql")); err == nil {
		l.settings.Schema = must(sqldump.ReadSchema(t.Context(), definition, formats.Settings{Name: tableName}, sqldump.Options{}))[0]
	}
	return l
}

func TestCorpus(t *testing.T) {
	files := must(filepath.Glob("../../../shared/corpus/csv/*/input*"))
	if len(files) == 0 {
		t.Skip("there is no corpus")
	}
	for _, file := range files {
		folder := filepath.Dir(file)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			l := corpusLoad(t, folder)
			for _, l.settings.ChunkBytes = range []int{0, 7} {
				sink, err := l.from(input.Bytes("input", must(os.ReadFile(file))))
				patterns := linesOf(folder, "refused.txt")
				if (err != nil) != (len(patterns) > 0) {
					t.Fatalf("got %v, want a refusal like %q", err, patterns)
				}
				for _, pattern := range patterns {
					if !regexp.MustCompile("(?i)" + pattern).MatchString(err.Error()) {
						t.Errorf("%q does not match %q", err, pattern)
					}
				}
				if err == nil {
					checkExpected(t, folder, sink.Tables[0])
				}
			}
		})
	}
}

func checkExpected(t *testing.T, folder string, got *sinktest.Table) {
	var want struct {
		Columns []string
		Rows    [][]*string
	}
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "expected.json"))), &want); err != nil {
		t.Fatal(err)
	}
	var columns []string
	for _, column := range got.Schema.Columns {
		columns = append(columns, column.Name)
	}
	rows := make([][]string, len(want.Rows))
	for i, row := range want.Rows {
		for _, text := range row {
			if text == nil {
				text = new(sinktest.Null)
			}
			rows[i] = append(rows[i], *text)
		}
	}
	if len(got.Schema.PrimaryKey) > 0 { // the expected rows are in key order
		slices.SortFunc(rows, slices.Compare)
		slices.SortFunc(got.Rows, slices.Compare)
	}
	if !slices.Equal(columns, want.Columns) || !slices.EqualFunc(got.Rows, rows, slices.Equal) {
		t.Errorf("got %q %q, want %q %q", columns, got.Rows, want.Columns, rows)
	}
}
