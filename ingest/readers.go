package ingest

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/arrowipc"
	"github.com/pbxtload/pbxtload/formats/csv"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/jsonl"
	"github.com/pbxtload/pbxtload/formats/parquet"
	"github.com/pbxtload/pbxtload/formats/sqldump"
	"github.com/pbxtload/pbxtload/schema"
)

// readers makes the sources for one pass over the inputs.
type readers struct {
	load       *load
	chunkBytes int
	thorough   bool
	// sourced holds the files that scripts have read, apart from the inputs.
	sourced []*hashedInput
}

func (r *readers) settings() formats.Settings {
	l := r.load
	return formats.Settings{
		Name: schema.Name{Database: l.database()}, Collation: l.Collation, Strict: l.Strict,
		Thorough: r.thorough, ChunkBytes: r.chunkBytes, Workers: l.Workers, Memory: l.queueMemory(),
	}
}

func (r *readers) open(p part, settings formats.Settings) formats.Source {
	in := p.items[0].Input
	switch p.format {
	case input.SQL:
		options := r.load.dumpOptions()
		options.OnSource = r.hashSourced
		return sqldump.New(p.items, settings, options)
	case input.JSONL:
		return jsonl.New(in, settings)
	case input.Parquet:
		return parquet.New(p.items, settings)
	case input.Arrow:
		return arrowipc.NewParts(p.items, settings)
	default:
		return csv.New(in, settings, r.load.CSV)
	}
}

// hashSourced makes a file that a script reads count as content of the load.
func (r *readers) hashSourced(in formats.Input) formats.Input {
	hashed := &hashedInput{Input: in}
	same := func(other *hashedInput) bool { return other.Name() == in.Name() }
	if !slices.ContainsFunc(r.load.inputs, same) && !slices.ContainsFunc(r.sourced, same) {
		r.sourced = append(r.sourced, hashed)
	}
	return hashed
}

func (r *Reading) dumpOptions() sqldump.Options {
	return sqldump.Options{Dialect: r.Dialect, AllowSource: r.AllowSource}
}

// openReplay reads the row of a rejects file in the way that it was read before.
func (r *readers) openReplay(row formats.Input, replay *formats.Replay, table *schema.Table) (formats.Source, error) {
	settings := r.settings()
	settings.Name, settings.Schema, settings.Workers, settings.ChunkBytes = table.Name, table, 1, 4<<10
	settings.Known = func(name schema.Name) *schema.Table { return renamed(table, name) }
	switch input.Format(replay.Format) {
	case input.JSONL:
		return jsonl.New(row, settings), nil
	case input.CSV:
		var options csv.Options
		if err := json.Unmarshal([]byte(replay.Options), &options); err != nil {
			return nil, &formats.Error{Reason: "the options of the replay are damaged: " + err.Error()}
		}
		options.AddColumns = false
		return csv.New(row, settings, options), nil
	case input.SQL:
		settings.Schema = nil
		return sqldump.New([]input.Item{{Input: row}}, settings, sqldump.Options{}), nil // its header shows the dialect
	}
	return nil, &formats.Error{Reason: fmt.Sprintf("rows of the format %q cannot be read again", replay.Format)}
}

func (l *load) readSchema(ctx context.Context) error {
	if l.Schema == "" {
		return nil
	}
	in, err := input.File(l.Schema)
	if err != nil {
		return fmt.Errorf("--schema: %w", err)
	}
	r := &readers{load: l, chunkBytes: l.chunkBytes()}
	if l.declared, err = sqldump.ReadSchema(ctx, in, r.settings(), l.dumpOptions()); err != nil {
		return err
	}
	if len(l.declared) == 0 {
		return &formats.Error{Input: l.Schema, Reason: "it has no CREATE TABLE"}
	}
	l.schemaHash, l.declaredAs = hashOf(l.declared), map[string][]*schema.Table{}
	for _, table := range l.declared {
		l.declaredAs[table.Name.Table] = append(l.declaredAs[table.Name.Table], table)
	}
	return nil
}

// predefined finds a table that an input uses without defining it: in the schema file or,
// unless the mode is create or the table is transformed, in the target.
func (l *load) predefined(name schema.Name) *schema.Table {
	name = l.placed(name)
	for _, table := range l.declared {
		if l.placed(table.Name) == name {
			return table
		}
	}
	if l.Mode == engine.Create || l.existing[name] == nil || l.stepsFor(name) != nil {
		return nil
	}
	table := l.existing[name].Schema().Clone()
	if !l.extends() {
		table.AutoIncrement = 0 // as after TRUNCATE
	}
	return table
}

// renamed returns table, which may be nil, under another name.
func renamed(table *schema.Table, name schema.Name) *schema.Table {
	if table == nil || table.Name == name {
		return table
	}
	table = table.Clone()
	table.Name = name
	return table
}

// picks reports whether Only and Skip let a table through. It notes in matched, unless that
// is nil, which globs matched.
func (r *Reading) picks(name schema.Name, matched map[string]bool) bool {
	matchesAny := func(globs []string) (found bool) {
		for _, glob := range globs {
			if slices.ContainsFunc([]string{name.Table, name.String(), r.placed(name).String()}, matcher(glob)) {
				found = true
				if matched != nil {
					matched[glob] = true
				}
			}
		}
		return found
	}
	only, skipped := matchesAny(r.Only), matchesAny(r.Skip)
	return (only || len(r.Only) == 0) && !skipped
}

func matcher(glob string) func(string) bool {
	plain := strings.NewReplacer("/", "\x00") // in a table's name a slash is like any other character
	return func(name string) bool {
		ok, _ := path.Match(plain.Replace(glob), plain.Replace(name))
		return ok || glob == name
	}
}
