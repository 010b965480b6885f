package sqldump_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/sqldump"
	"github.com/pbxtload/pbxtload/schema"
)

const randomTable = "CREATE TABLE t (id BIGINT, price DECIMAL(12,2), note VARCHAR(400), at DATETIME);\n"

// randomDump writes awkward rows in many styles, and returns what a recorder should get.
func randomDump(seed uint64, count int) (dump string, want []string) {
	random := rand.New(rand.NewPCG(seed, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	text, line := []byte(randomTable), 2
	before := "INSERT INTO t VALUES "
	for range count {
		var note string
		for range random.IntN(4) * random.IntN(12) {
			note += pick("word ", "and more words ", "'", `"`, `\`, `\\`, "é", ";", "),(", "-- ", "/*", "#", "`", "\n")
		}
		quote := pick("'", "'", "'", `"`)
		escaped := strings.NewReplacer(`\`, `\\`, quote, pick(`\`, quote)+quote, "\n", pick("\n", `\n`)).Replace(note)
		id, cents := random.Int64()>>random.IntN(63)-5, random.Int64N(1e12)>>random.IntN(40)
		price := fmt.Sprintf("%d.%02d", cents/100, cents%100)
		row := fmt.Sprintf("(%d,%s%s,%s,'2020-01-02 03:04:05')", id, pick("", "", " ", "/*'*/"), price, quote+escaped+quote)
		line += strings.Count(before, "\n")
		want = append(want, fmt.Sprintf("%d: %d|%s|%s|2020-01-02 03:04:05", line, id, price, strings.TrimSuffix(strconv.Quote(note)[1:], `"`)))
		text, line = append(append(text, before...), row...), line+strings.Count(row, "\n")
		before = pick(",", ",", ",\n", " -- it's\n,", ";\nINSERT INTO t VALUES ", ";COMMIT;INSERT INTO t VALUES ",
			";\n# (\nINSERT INTO t (id,price,note,at) VALUES\n")
	}
	return string(text) + ";\n", want
}

// wrapped is an input whose reader behaves in some other way.
type wrapped struct {
	formats.Input
	wrap func(io.Reader) io.Reader
}

func (w wrapped) Open() (io.ReadCloser, error) {
	content, err := w.Input.Open()
	return struct {
		io.Reader
		io.Closer
	}{w.wrap(content), content}, err
}

func wrappedScript(text string, wrap func(io.Reader) io.Reader) []input.Item {
	items := script(text)
	items[0].Input = wrapped{items[0].Input, wrap}
	return items
}

var tableT = schema.Name{Database: "main", Table: "t"}

func TestRandomRowsAtAnyChunkSize(t *testing.T) {
	for seed, chunkBytes := range []int{1, 63, 200, 1000, 5000, 1 << 20} {
		dump, want := randomDump(uint64(seed), 1500)
		var whole, dribbled recorder
		settings := formats.Settings{ChunkBytes: chunkBytes}
		err := errors.Join(whole.read(script(dump), settings, sqldump.Options{}),
			dribbled.read(wrappedScript(dump, iotest.OneByteReader), settings, sqldump.Options{}))
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(whole.tables[tableT].rows, want) {
			t.Errorf("chunks of %d: the rows are not those that were written", chunkBytes)
		}
		if !slices.Equal(whole.hashes, dribbled.hashes) {
			t.Errorf("chunks of %d: they depend on how reads return", chunkBytes)
		}
		if most := len(dump)/chunkBytes + 1; len(whole.hashes) > most || len(whole.hashes) < len(dump)/(chunkBytes+400) {
			t.Errorf("%d bytes made %d chunks of %d", len(dump), len(whole.hashes), chunkBytes)
		}
	}
}

func TestHashCoversWhatDecidesTheRows(t *testing.T) {
	seen := map[[2]uint64]bool{}
	for _, insert := range []string{
		"INSERT INTO t (a) VALUES (1);", "INSERT INTO t (a) VALUES (2);", "INSERT INTO t (b) VALUES (1);",
		"REPLACE INTO t (a) VALUES (1);", "SET time_zone='+01:00'; INSERT INTO t (a) VALUES (1);",
		"SET NAMES latin1; INSERT INTO t (a) VALUES (1);", "SET sql_mode=''; INSERT INTO t (a) VALUES (1);",
	} {
		var r recorder
		if err := r.read(script("CREATE TABLE t (a INT, b INT);"+insert), formats.Settings{}, sqldump.Options{}); err != nil {
			t.Fatal(err)
		}
		if seen[r.hashes[0]] {
			t.Errorf("%s has the hash of another", insert)
		}
		seen[r.hashes[0]] = true
	}
}

func TestAFailedReadIsNeverAnEnd(t *testing.T) {
	const dump = "CREATE TABLE t (v TEXT);\n-- rows\nINSERT INTO t VALUES ('a'),('b');\nINSERT INTO t SET v = 'c';\nUSE main\n"
	for n := range len(dump) {
		failing := func(r io.Reader) io.Reader {
			return io.MultiReader(io.LimitReader(r, int64(n)), iotest.ErrReader(io.ErrUnexpectedEOF))
		}
		err := new(recorder).read(wrappedScript(dump, failing), formats.Settings{}, sqldump.Options{})
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %q: got %v", dump[:n], err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestAnEndlessStatementIsRefused(t *testing.T) {
	items := wrappedScript("\nSELECT '", func(r io.Reader) io.Reader { return io.MultiReader(r, endless{}) })
	err := new(recorder).read(items, formats.Settings{}, sqldump.Options{})
	if err == nil || !strings.Contains(err.Error(), "line 2: a statement is longer than the limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestRejectedRowsCanBeFixedAndLoaded(t *testing.T) {
	const definition = "USE d; CREATE TABLE t (id SERIAL, n INT, v TEXT, at TIMESTAMP NULL);\n"
	tables, err := sqldump.ReadSchema(t.Context(), script(definition + "INSERT INTO t VALUES (bad);")[0].Input, formats.Settings{}, sqldump.Options{})
	if err != nil || len(tables) != 1 {
		t.Fatalf("got %v, %v", tables, err)
	}
	first := recorder{allowRejects: true}
	dump := definition + "SET NAMES latin1, time_zone = '+02:00', sql_mode = 'ANSI,TRADITIONAL,NO_AUTO_VALUE_ON_ZERO';\n" +
		"INSERT INTO \"t\" VALUES (1,1,'',NULL),(0,'oops','\xe9','2020-01-01 12:00:00');"
	if err := first.read(script(dump), formats.Settings{}, sqldump.Options{}); err != nil {
		t.Fatal(err)
	}
	var second recorder
	settings := formats.Settings{Known: func(name schema.Name) *schema.Table {
		return map[schema.Name]*schema.Table{tables[0].Name: tables[0]}[name]
	}}
	fixed := bytes.ReplaceAll(first.replay, []byte("oops"), []byte("5"))
	if err := second.read(script(string(fixed)), settings, sqldump.Options{}); err != nil {
		t.Fatal(err)
	}
	if got := second.describe(); !strings.Contains(got, ": 0|5|é|2020-01-01 10:00:00\n") {
		t.Errorf("got %s", got)
	}
}

func TestObjectsKeepTheirText(t *testing.T) {
	var r recorder
	dump := "SET sql_mode='ANSI_QUOTES'; /*!50001 CREATE*/ /*!50001 VIEW v AS SELECT 'a;b' */;\n" +
		"CREATE SEQUENCE s start with 1 cache 10; DO SETVAL(s, 21, 0);"
	if err := r.read(script(dump), formats.Settings{}, sqldump.Options{}); err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"CREATE VIEW v AS SELECT 'a;b'", "CREATE SEQUENCE s start with 21 cache 10"} {
		if got := r.objects[i]; strings.Join(strings.Fields(got.SQL), " ") != want || got.SQLMode != "ANSI_QUOTES" {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestSourceStaysInItsFolders(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"work/here.sql": "INSERT INTO t VALUES (1);", "scripts/beside.sql": "\\. here.sql\n",
		"scripts/loop.sql": "source loop.sql", "private/other.sql": "INSERT INTO t VALUES (1);",
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Join(root, "work"))
	if err := os.Symlink("../private", "link"); err != nil {
		t.Skip(err)
	}
	for _, c := range []struct{ file, allow, refusal string }{
		{file: "here.sql"}, {file: "beside.sql"}, {file: "../private/other.sql", allow: "../private"},
		{file: "../private/other.sql", refusal: "--allow-source"}, {file: "link/other.sql", refusal: "--allow-source"},
		{file: "loop.sql", refusal: "without end"}, {file: "absent.sql", refusal: "no such file"},
	} {
		main := filepath.Join(root, "scripts", "main.sql")
		if err := os.WriteFile(main, []byte("CREATE TABLE t (a INT);\nsource "+c.file+" ;"), 0o600); err != nil {
			t.Fatal(err)
		}
		in, err := input.File(t.Context(), main)
		if err != nil {
			t.Fatal(err)
		}
		var r recorder
		err = r.read([]input.Item{{Input: in}}, formats.Settings{}, sqldump.Options{AllowSource: strings.Fields(c.allow)})
		if loaded := len(r.tables[tableT].rows) == 1; loaded != (c.refusal == "") || loaded != (err == nil) || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%+v: got %v and %s", c, err, r.describe())
		}
	}
}

func TestACancelledReadStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dump, _ := randomDump(1, 10)
	if _, err := sqldump.ReadSchema(ctx, script(dump)[0].Input, formats.Settings{}, sqldump.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
