package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/ingest/internal/reshape"
	"github.com/pbxtload/pbxtload/ingest/transform"
	"github.com/pbxtload/pbxtload/schema"
)

func (o *Options) checkTransforms() error {
	var problems []error
	for _, t := range o.Transforms {
		if err := reshape.Check(t.Steps); err != nil {
			problems = append(problems, transformError(&t, "%v", err))
		}
	}
	return errors.Join(problems...)
}

func transformError(t *transform.Table, format string, args ...any) error {
	where := fmt.Sprintf("the transforms of %s", t.Name)
	if t.Origin != "" {
		where = t.Origin
	}
	return invalid("%s: %v", where, fmt.Sprintf(format, args...))
}

// transformsFor returns the positions in Transforms of those that name a table.
func (o *Options) transformsFor(name schema.Name) (found []int) {
	for i, t := range o.Transforms {
		if t.Name == name.Table || t.Name == name.String() || t.Name == o.placed(name).String() {
			found = append(found, i)
		}
	}
	return found
}

// stepsFor returns the steps of a table, in the order given, or nil if it has none.
func (o *Options) stepsFor(name schema.Name) (steps []transform.Step) {
	for _, i := range o.transformsFor(name) {
		steps = append(steps, o.Transforms[i].Steps...)
	}
	return steps
}

// meet notes that the inputs have a table.
func (c *catalog) meet(name schema.Name) {
	for _, i := range c.load.transformsFor(name) {
		c.met[i] = true
	}
}

// checkMet refuses transforms that found no table: a mistyped name must not let through the
// values that were to be masked. A rejects file need not have every table.
func (c *catalog) checkMet() error {
	var problems []error
	for i, t := range c.load.Transforms {
		if !c.met[i] && slices.ContainsFunc(c.load.groups, func(g group) bool { return g.parts[0].format != rejectsFormat }) {
			problems = append(problems, transformError(&t, "the inputs have no table %q", t.Name))
		}
	}
	return errors.Join(problems...)
}

// checkMetEarly is checkMet before any reading, which is possible if file names give all tables.
func (c *catalog) checkMetEarly() error {
	for _, g := range c.load.groups {
		if g.namesItsTables() {
			return nil
		}
		c.meet(g.table)
	}
	return c.checkMet()
}

// transformed returns what becomes of a given table, and the plan for its rows if it has steps.
func (c *catalog) transformed(given *schema.Table) (table *schema.Table, plan *reshape.Plan, err error) {
	l := c.load
	if len(l.Transforms) == 0 {
		return given, nil, nil
	}
	c.meet(given.Name)
	table = given.Clone()
	if steps := l.stepsFor(given.Name); steps != nil {
		if plan, err = reshape.Compile(steps, given, l.textCollation()); err != nil {
			return nil, nil, invalid("%v", err)
		}
		table = plan.Output.Clone()
	}
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		key.ParentColumns = slices.Clone(key.ParentColumns)
		for j, name := range key.ParentColumns {
			key.ParentColumns[j] = reshape.Renamed(l.stepsFor(key.Parent), name)
		}
	}
	return table, plan, nil
}

// warnOfLost tells of the keys and clauses that could not follow their columns.
func (c *catalog) warnOfLost(warn func(kind string, example *formats.Error)) {
	for _, e := range c.sorted() {
		if e.transform == nil {
			continue
		}
		for _, lost := range e.transform.Lost {
			warn("lost by a transform", &formats.Error{Reason: fmt.Sprintf("table %s loses %s, which uses a changed column", e.table.Name, lost)})
		}
	}
}

// planTransform leads an entry's transformed rows on to its stored table.
func (s *sink) planTransform(e *entry, input string) error {
	plan, missing, err := e.transform.Into(e.table)
	e.transform = plan
	s.warnOfMissing(missing, input)
	return inInput(err, input)
}

// adaptToSteps restates the settings of a table's parts, which speak of the stored columns, in
// terms of the input's.
func (t *tabular) adaptToSteps(ctx context.Context, steps []transform.Step, settings []formats.Settings) error {
	named, spelled := reshape.Needs(steps)
	types, anyText := map[string]schema.Type{}, schema.Type{Kind: schema.Text, Length: schema.LongLength, Collation: t.load.textCollation()}
	for name, stored := range t.storedTypes() {
		if source, sameType := reshape.Source(steps, name); sameType {
			if types[source] = stored; stored.IsText() {
				types[source] = anyText // a trim may yet make it fit
			}
		}
	}
	for _, name := range spelled {
		types[name] = anyText
	}
	var keys []string
	for _, name := range t.load.corrections.keyColumns {
		if source, sameType := reshape.Source(steps, name); sameType {
			keys = append(keys, source)
		}
	}
	for i, p := range t.parts {
		settings[i].Types, settings[i].KeyColumns = nil, keys
		own := maps.Clone(types)
		if p.format == input.JSONL { // whose keys may first appear in any row, and which refuses types for others
			found, _, err := t.probe(ctx, p, settings[i])
			if err != nil {
				return err
			}
			lacks := func(name string) bool { return found.ColumnIndex(name) < 0 }
			if !t.thorough && slices.ContainsFunc(named, lacks) {
				return formats.ErrMisfit
			}
			maps.DeleteFunc(own, func(name string, _ schema.Type) bool { return lacks(name) })
		}
		settings[i].Types = own
	}
	return nil
}

// storedTypes returns the types of the table's columns, as far as they are settled.
func (t *tabular) storedTypes() map[string]schema.Type {
	types := maps.Clone(t.load.corrections.types)
	if existing := t.load.existing[t.table]; existing != nil && t.load.extends() {
		for _, column := range existing.Schema().Columns {
			types[column.Name] = column.Type
		}
	}
	return types
}
