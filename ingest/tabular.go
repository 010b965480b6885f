package ingest

import (
	"context"
	"fmt"
	"maps"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/ingest/internal/convert"
	"github.com/pbxtload/pbxtload/ingest/internal/rejects"
	"github.com/pbxtload/pbxtload/ingest/internal/survey"
	"github.com/pbxtload/pbxtload/schema"
)

// readGroup passes the inputs of a group to the sink.
func (r *readers) readGroup(ctx context.Context, g group, s *sink) error {
	s.input, s.fixed = g.parts[0].name(), nil
	s.group++
	switch {
	case g.parts[0].format == rejectsFormat:
		return r.rejectsSource(g.parts[0], s.catalog).Read(ctx, s)
	case g.namesItsTables():
		settings := r.settings()
		settings.Known, settings.Wanted = s.known, s.wanted
		return r.open(g.parts[0], settings).Read(ctx, s)
	case !s.wanted(g.table):
		return nil
	}
	t := &tabular{readers: r, group: g, sink: s}
	return t.read(ctx)
}

func (r *readers) rejectsSource(p part, c *catalog) formats.Source {
	find := func(name schema.Name, before []schema.Column) (*schema.Table, error) {
		switch {
		case !c.wanted(name):
			return nil, nil
		case before != nil && c.load.stepsFor(name) == nil:
			return nil, &formats.Error{
				Reason: fmt.Sprintf("the row has yet to pass the transforms of table %s", name), Hint: "pbxtload run JOB --mended FILE loads it",
			}
		case before != nil:
			return &schema.Table{Name: name, Columns: before}, nil
		}
		if table := c.known(name); table != nil {
			return table, nil
		}
		return nil, &formats.Error{
			Reason: fmt.Sprintf("table %s is not defined", name), Hint: "load rejects with --mode append into the store that has their table",
		}
	}
	return &rejects.Source{Input: p.items[0].Input, ChunkBytes: r.chunkBytes, Table: find, Open: r.openReplay}
}

// tabular reads the files of one table, in formats that neither name it nor give it keys.
type tabular struct {
	*readers
	group
	sink *sink
}

func (t *tabular) read(ctx context.Context) (err error) {
	settings := make([]formats.Settings, len(t.parts))
	for i := range settings {
		settings[i] = t.settings()
		settings[i].Name, settings[i].KeyColumns = t.table, t.load.corrections.keyColumns
		settings[i].Types = maps.Clone(t.load.corrections.types)
	}
	if steps := t.load.stepsFor(t.table); steps != nil && t.given() == nil {
		if err := t.adaptToSteps(ctx, steps, settings); err != nil {
			return err
		}
	}
	if given := t.given(); given != nil {
		err = t.useGiven(ctx, given, settings)
	} else if len(t.parts) > 1 {
		err = t.unite(ctx, settings)
	}
	for i := 0; err == nil && i < len(t.parts); i++ {
		t.sink.input = t.parts[i].name()
		err = t.open(t.parts[i], settings[i]).Read(ctx, t.sink)
	}
	return err
}

// given returns the table's definition, unless it is to be inferred.
func (t *tabular) given() *schema.Table {
	if t.declared != nil && t.sink.find(t.table) == nil {
		return renamed(t.declared, t.table)
	}
	return t.sink.known(t.table)
}

func (t *tabular) useGiven(ctx context.Context, given *schema.Table, settings []formats.Settings) (err error) {
	for i := 0; t.load.AddColumns && i < len(t.parts); i++ {
		if given, err = t.addColumns(ctx, given, t.parts[i], settings[i]); err != nil {
			return err
		}
	}
	if t.sink.fixed, err = t.sink.defineFor(given, t.sink.input); err != nil {
		return err
	}
	readAs := t.sink.fixed.table
	if t.sink.fixed.transform != nil || t.declared != nil && t.load.extends() && t.load.existing[t.table] != nil {
		readAs = given // the schema file describes the input, whose columns may be in another order
	}
	for i := range settings {
		settings[i].Schema, settings[i].Types, settings[i].KeyColumns = readAs, nil, nil
	}
	return nil
}

// addColumns returns given with the columns that only the part has.
func (t *tabular) addColumns(ctx context.Context, given *schema.Table, p part, settings formats.Settings) (*schema.Table, error) {
	if p.format == input.CSV {
		settings.Schema = given // this reader can infer the new columns alone
	}
	found, _, err := t.probe(ctx, p, settings)
	if err != nil {
		return nil, err
	}
	if len(convert.Surplus(found, given)) == 0 {
		return given, nil
	}
	// The reader will take the new types as given, so they must hold every row.
	settings.Thorough = true
	if found, _, err = t.probe(ctx, p, settings); err != nil {
		return nil, err
	}
	return t.load.withNewColumns(given, found)
}

// probe returns the table that a part holds when it is read alone.
func (t *tabular) probe(ctx context.Context, p part, settings formats.Settings) (*schema.Table, bool, error) {
	for _, item := range p.items {
		if err := makeRereadable(item.Input); err != nil {
			return nil, false, err
		}
	}
	return survey.Table(ctx, t.open(p, settings))
}

// unite defines a table whose types hold the values of all parts. Each is still read by
// the types that suit it, and converted.
func (t *tabular) unite(ctx context.Context, settings []formats.Settings) (err error) {
	tables := make([]*schema.Table, len(t.parts))
	empty := make([]map[string]bool, len(t.parts)) // the columns that hold only NULL
	typed := map[int]bool{}
	var united *schema.Table
	for i, p := range t.parts {
		var hasRows bool
		probing := settings[i]
		empty[i], probing.NoValues = map[string]bool{}, func(column string) { empty[i][column] = true }
		if tables[i], hasRows, err = t.probe(ctx, p, probing); err != nil {
			return err
		}
		if united == nil {
			united = tables[i].Clone()
		}
		if united, err = t.load.withNewColumns(united, tables[i]); err != nil {
			return inInput(err, p.name())
		}
		if hasRows { // the types of a bare header say nothing
			t.widen(united, tables[i], empty[i], typed)
		}
	}
	for i, p := range t.parts {
		if err := t.readAsUnited(p, tables[i], united, empty[i], settings[i].Types); err != nil {
			return err
		}
	}
	t.sink.fixed, err = t.sink.defineFor(united, t.sink.input)
	return err
}

// widen makes the columns of united hold the values of other too. Typed has the positions
// of those that have had any.
func (t *tabular) widen(united, other *schema.Table, empty map[string]bool, typed map[int]bool) {
	required := make([]bool, len(united.Columns))
	for i, position := range convert.Match(other, united) {
		column := &united.Columns[position]
		if required[position] = other.Columns[i].NotNull; empty[other.Columns[i].Name] {
			continue
		}
		if !typed[position] {
			column.Type, typed[position] = other.Columns[i].Type, true
		}
		column.Type = convert.Widen(column.Type, other.Columns[i].Type, t.load.textCollation())
	}
	for i := range united.Columns {
		united.Columns[i].NotNull = united.Columns[i].NotNull && required[i]
	}
}

// readAsUnited has a column that is text because of another part read as text in this one
// too, so that 1.5 does not arrive as 1.50. A column with no values takes the type of the others.
func (t *tabular) readAsUnited(p part, own, united *schema.Table, empty map[string]bool, types map[string]schema.Type) error {
	if p.format != input.CSV && p.format != input.JSONL {
		return nil
	}
	for i, position := range convert.Match(own, united) {
		wide, column := united.Columns[position].Type, &own.Columns[i]
		if wide.IsText() && !column.Type.IsText() || !wide.IsText() && empty[column.Name] {
			if !t.thorough {
				return formats.ErrMisfit // a given type is never widened, so it must come from all rows
			}
			types[column.Name] = wide
		}
	}
	return nil
}
