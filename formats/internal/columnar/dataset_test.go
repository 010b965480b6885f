package columnar_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/internal/sinktest"
	"github.com/pbxtload/pbxtload/schema"
)

var (
	longText = schema.Type{Kind: schema.Text, Length: schema.LongLength, Collation: bin}
	integer  = schema.Type{Kind: schema.Int}
)

func extension(path string) string { return "t" + path[strings.LastIndex(path, "."):] }

// foreign returns a file with no definition and one column, x, of those values.
func foreign(t *testing.T, path string, columnType schema.Type, values ...string) []input.Item {
	t.Helper()
	return foreignTable(t, path, tableOf("x", columnType), slices.Collect(slices.Chunk(values, 1))...)
}

func foreignTable(t *testing.T, path string, table *schema.Table, texts ...[]string) []input.Item {
	t.Helper()
	return itemOf(path, withoutDefinition(written(t, extension(path), table, rowsOf(t, table, texts), 1)))
}

// outcome returns the columns and the last rows that a load gives, or its error.
func outcome(s formats.Settings, items ...[]input.Item) string {
	sink, err := load(slices.Concat(items...), s)
	if located, ok := errors.AsType[*formats.Error](err); ok {
		return located.Error()
	} else if err != nil {
		return "an error with no place: " + err.Error()
	}
	var text strings.Builder
	table := sink.Tables[0]
	for _, column := range table.Schema.Columns {
		fmt.Fprintf(&text, "%s %s; ", column.Name, &column.Type)
	}
	fmt.Fprint(&text, table.Rows[max(len(table.Rows)-3, 0):])
	for kind := range sink.Warnings {
		text.WriteString("; " + kind)
	}
	return text.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestTimesGetTheLeastScale(t *testing.T) {
	stamp, clock := schema.Type{Kind: schema.DateTime, Scale: 6}, schema.Type{Kind: schema.Time, Scale: 9}
	for _, path := range []string{"t.parquet", "t.arrow"} {
		for _, c := range []struct {
			schema.Type
			usual, last, want string
		}{
			{stamp, sinktest.Null, "1969-12-31 23:59:59", "x datetime; [[<NULL>] [<NULL>] [1969-12-31 23:59:59]]"},
			{stamp, sinktest.Null, "1969-12-31 23:59:59.5", "x datetime(3); [[<NULL>] [<NULL>] [1969-12-31 23:59:59.500]]"},
			{clock, "01:02:03", "00:00:00.00001", "x time(6); [[01:02:03.000000] [01:02:03.000000] [00:00:00.000010]]"},
		} {
			values := append(slices.Repeat([]string{c.usual}, 5000), c.last)
			expect(t, outcome(formats.Settings{}, foreign(t, path, c.Type, values...)), c.want)
		}
	}
}

func TestPartsAreWidenedOrRefused(t *testing.T) {
	bigInt, double := schema.Type{Kind: schema.BigInt}, schema.Type{Kind: schema.Double}
	for _, c := range []struct {
		first, second schema.Type
		a, b, want    string
	}{
		{schema.Type{Kind: schema.TinyInt}, schema.Type{Kind: schema.Int, Unsigned: true}, "-1", "4294967295", "x bigint; [[-1] [4294967295]]"},
		{bigInt, schema.Type{Kind: schema.BigInt, Unsigned: true}, "-1", "18446744073709551615", "x decimal(20,0); [[-1] [18446744073709551615]]"},
		{schema.Type{Kind: schema.Decimal, Length: 4, Scale: 3}, integer, "-0.001", "12", "x decimal(13,3); [[-0.001] [12.000]]"},
		{schema.Type{Kind: schema.Float}, double, "0.1", "0.1", "x double; [[0.10000000149011612] [0.1]]"},
		{double, bigInt, "0.5", "-7", "x double; [[0.5] [-7]]"},
		{double, bigInt, "0.5", "9007199254740993", `b.parquet, row 1, column "x", value "9007199254740993": it does not fit the type double`},
		{schema.Type{Kind: schema.DateTime, Scale: 3}, schema.Type{Kind: schema.Date}, "2020-01-02 03:04:05", "1900-03-01", "x datetime; [[2020-01-02 03:04:05] [1900-03-01 00:00:00]]"},
		{longText, schema.Type{Kind: schema.VarBinary, Length: 1}, "é", "\xff", "x longblob; [[é] [\xff]]"},
		{integer, longText, "1", "1", `b.parquet, column "x": the type is string here but int32 in a.parquet (load these files as separate tables)`},
	} {
		expect(t, outcome(formats.Settings{}, foreign(t, "a.parquet", c.first, c.a), foreign(t, "b.parquet", c.second, c.b)), c.want)
	}
}

func TestPartsAndFoldersMakeOneTable(t *testing.T) {
	expect(t, outcome(formats.Settings{KeyColumns: []string{"CITY"}},
		foreignTable(t, "day=2024-01-31/city=S%C3%A3o%2FPaulo/zip=007/0.parquet", tableOf("a", integer, "b", longText), []string{"1", "x"}),
		foreignTable(t, "day=__HIVE_DEFAULT_PARTITION__/city=100%/zip=8/a=9.parquet", tableOf("B", longText, "c", integer), []string{"y", "2"}),
		foreignTable(t, "a=3/c=4/city=/0.parquet", tableOf("c", integer), []string{"5"}),
	), "a int; b longtext; c int; day date; city varchar(255); zip longtext; "+
		"[[1 x <NULL> 2024-01-31 São/Paulo 007] [<NULL> y 2 <NULL> 100% 8] [3 <NULL> 5 <NULL>  <NULL>]]")
}

func TestRepeatedNamesAreNumbered(t *testing.T) {
	items := foreignTable(t, "t.parquet", tableOf("a", integer, "A", integer, "a_2", integer), []string{"1", "2", "3"})
	expect(t, outcome(formats.Settings{}, items), "a int; A_3 int; a_2 int; [[1 2 3]]; column renamed")
}

// edited returns an Arrow file of one column, with some of its bytes replaced.
func edited(t *testing.T, table *schema.Table, values []string, old, replacement string) []input.Item {
	t.Helper()
	file := written(t, "t.arrow", table, rowsOf(t, table, slices.Collect(slices.Chunk(values, 1))), 1)
	if len(old) != len(replacement) || !bytes.Contains(file, []byte(old)) {
		t.Fatalf("cannot replace %q", old)
	}
	return itemOf("t.arrow", bytes.ReplaceAll(file, []byte(old), []byte(replacement)))
}

func TestTextThatIsNotUTF8KeepsItsBytes(t *testing.T) {
	// Together the two values are UTF-8, but neither is alone.
	items := edited(t, tableOf("x", longText), []string{"q", "z"}, "qz", "é")
	sink, err := load(items, formats.Settings{})
	if err != nil || sink.Tables[0].Schema.Columns[0].Type.Kind != schema.Blob || len(sink.Warnings["text that is not UTF-8"]) != 1 {
		t.Fatalf("got %+v, %v", sink, err)
	}
	expect(t, fmt.Sprint(sink.Tables[0].Rows), "[[\xc3] [\xa9]]")
}

func TestWrongDefinitionIsIgnored(t *testing.T) {
	table := tableOf("x", schema.Type{Kind: schema.VarChar, Length: 9, Collation: bin})
	table.PrimaryKey, table.Options = []schema.KeyPart{{Column: 0}}, "ENGINE=InnoDB"
	for old, replacement := range map[string]string{
		`"length":9`: `"length":2`, `"column":0`: `"column":1`, `"name":"x"`: `"name":"y"`, `"varchar"`: `"decimal"`,
		`"columns":[`: `"columns":{`, bin: "utf8mb4_bun", "=InnoDB": ";SELECT", "ENGINE=": "X='a\\\\'",
	} {
		expect(t, outcome(formats.Settings{}, edited(t, table, []string{"abc"}, old, replacement)), "x longtext; [[abc]]; table definition ignored")
	}
}

func TestKeyColumnsGetTypesThatServersIndex(t *testing.T) {
	for length, want := range map[int]string{255: "x varchar(255);", 256: "x varchar(768);", 769: "x longtext;"} {
		values := append(slices.Repeat([]string{"a"}, 5000), strings.Repeat("b", length))
		if got := outcome(formats.Settings{KeyColumns: []string{"x"}}, foreign(t, "t.parquet", longText, values...)); !strings.HasPrefix(got, want) {
			t.Errorf("for %d characters got %.40s", length, got)
		}
	}
}

func TestHashCoversContentAndFoldersButNotNames(t *testing.T) {
	for _, suffix := range []string{".parquet", ".arrow"} {
		hash := func(path, value string) [2]uint64 {
			sink, err := load(foreign(t, path+suffix, integer, "1", value, "9"), formats.Settings{})
			if err != nil {
				t.Fatal(err)
			}
			return sink.Hashes[0]
		}
		if base := hash("k=1/a", "5"); base != hash("k=1/b", "5") || base == hash("k=1/a", "6") || base == hash("k=2/a", "5") {
			t.Errorf("%s: the hash does not follow the rows", suffix)
		}
	}
}

func TestCutFilesAreRefused(t *testing.T) {
	table := tableOf("x", integer)
	for name := range writers {
		file := written(t, name, table, rowsOf(t, table, slices.Repeat([][]string{{"1"}}, 90)), 1)
		for size := range len(file) {
			_, err := load(itemOf(name, file[:size]), formats.Settings{})
			if _, ok := errors.AsType[*formats.Error](err); !ok {
				t.Fatalf("%s cut to %d of %d bytes gave %v", name, size, len(file), err)
			}
		}
	}
}
