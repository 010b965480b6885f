package sqldump_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/sqldump"
	"github.com/pbxtload/pbxtload/schema"
)

// recorder is a Sink and an Output that parses each chunk at once, and holds the
// reader to the contract.
type recorder struct {
	allowRejects bool

	tables  map[schema.Name]*recorded
	notes   []string
	objects []schema.Object
	hashes  [][2]uint64
	// replay is a script of the rejected rows.
	replay []byte

	chunk formats.Chunk
	batch formats.Parsed
}

type recorded struct {
	definition *schema.Table
	rows       []string
}

func (r *recorder) read(items []input.Item, settings formats.Settings, options sqldump.Options) error {
	r.tables = map[schema.Name]*recorded{}
	return sqldump.New(items, settings, options).Read(context.Background(), r)
}

func script(text string) []input.Item {
	return []input.Item{{Input: input.Bytes("in.sql", []byte(text)), Path: "in.sql"}}
}

func (r *recorder) mustHave(name schema.Name) *recorded {
	if r.tables[name] == nil {
		panic(fmt.Sprintf("table %s is not defined", name))
	}
	return r.tables[name]
}

func (r *recorder) Define(table *schema.Table) error {
	if r.tables[table.Name] == nil {
		r.tables[table.Name] = &recorded{}
	}
	r.tables[table.Name].definition = table
	return nil
}

func (r *recorder) Drop(name schema.Name) error {
	r.mustHave(name)
	delete(r.tables, name)
	return nil
}

func (r *recorder) Rename(from, to schema.Name) error {
	r.tables[to] = r.mustHave(from)
	return r.Drop(from)
}

func (r *recorder) Keep(object schema.Object) { r.objects = append(r.objects, object) }

func (r *recorder) Warn(kind string, example *formats.Error) {
	r.notes = append(r.notes, strings.TrimSpace(fmt.Sprintf("warn %d %s %s", example.Line, kind, example.Column)))
}

func (r *recorder) Detected(_, flag, value string) {
	if note := flag + " " + value; !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

func (r *recorder) Rows(chunk formats.Chunk) error {
	defer chunk.Release()
	r.chunk, r.hashes = chunk, append(r.hashes, chunk.Hash)
	r.batch.Reset(chunk.Table.Types())
	err := chunk.Parse(output{r})
	if err != nil {
		r.batch.Truncate(len(r.batch.Lines))
	}
	output{r}.record()
	return err
}

type output struct{ *recorder }

func (o output) Rows() *formats.Parsed { return &o.batch }
func (o output) Blank(int)             { panic("a dump has no blank rows") }

func (o output) Flush() error {
	o.record()
	return nil
}

func (o output) record() {
	table, types := o.mustHave(o.chunk.Table.Name), o.chunk.Table.Types()
	for i := range types {
		if o.batch.Columns[i].Len() != len(o.batch.Lines) {
			panic("the columns of a batch differ in length")
		}
	}
	mark := [...]string{schema.KeepFirst: " ignore", schema.KeepLast: " replace"}[o.chunk.OnConflict]
	for row, line := range o.batch.Lines {
		values := make([]string, len(types))
		for i := range types {
			values[i] = "NULL"
			if vector := &o.batch.Columns[i]; !vector.IsNull(row) {
				quoted := strconv.Quote(string(types[i].AppendExact(nil, vector, row)))
				values[i] = quoted[1 : len(quoted)-1]
			}
		}
		table.rows = append(table.rows, fmt.Sprintf("%d%s: %s", line, mark, strings.Join(values, "|")))
	}
	o.batch.Reset(types)
	o.batch.Lines = o.batch.Lines[:0]
}

func (o output) Reject(reason *formats.Error, text []byte) error {
	if !o.allowRejects {
		return reason
	}
	o.notes = append(o.notes, fmt.Sprintf("reject %d %s", reason.Line, text))
	o.replay = fmt.Appendf(o.replay, "%s%s\n", o.chunk.Replay.Header, text)
	return nil
}

// describe returns all that was recorded, in the form of the cases in testdata.
func (r *recorder) describe() string {
	var lines []string
	for _, name := range slices.SortedFunc(maps.Keys(r.tables), schema.Name.Compare) {
		lines = append(append(lines, "table "+name.String()), r.tables[name].rows...)
	}
	for _, object := range r.objects {
		lines = append(lines, fmt.Sprintf("%s %s.%s", object.Kind, object.Database, object.Name))
	}
	return strings.Join(append(lines, slices.Sorted(slices.Values(r.notes))...), "\n")
}
