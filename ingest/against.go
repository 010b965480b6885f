package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/internal/paths"
	"github.com/pbxtload/pbxtload/schema"
)

// examplesPerTable is how many differing rows a TableComparison keeps.
const examplesPerTable = 10

// CompareOptions say how two places are compared.
type CompareOptions struct {
	// RowsOnly treats all types as inferred, so that only tables, columns and values must agree.
	RowsOnly bool
	// Diff, if not "", is a file that gets every differing row as a line of JSON. "-" means Stdout.
	Diff   string
	Stdout io.Writer
}

// TableComparison is how a table differs from its counterpart.
type TableComparison struct {
	schema.Name
	OK bool `json:"ok"`
	// Problem is set if the rows could not be compared.
	Problem string `json:"problem,omitempty"`
	checksum.Comparison
	Schema []checksum.SchemaDifference `json:"schema"`
	// Differences are the first few rows that differ.
	Differences []checksum.RowDifference `json:"differences"`
}

// Compare compares the place with another, which is the expected side.
func (p *Place) Compare(ctx context.Context, expected *Place, o CompareOptions) (results []TableComparison, err error) {
	if err := errors.Join(p.keepTextOf(ctx, expected), expected.keepTextOf(ctx, p)); err != nil {
		return nil, err
	}
	if len(p.Tables)+len(expected.Tables) == 0 {
		return nil, p.nothingChecked()
	}
	c := &comparer{CompareOptions: o}
	if o.Diff == "" {
		return c.run(ctx, p, expected)
	}
	to, name := destinationOf(paths.FollowLinks(o.Diff))
	if paths.IsStdout(o.Diff) {
		to = stream{o.Stdout}
	}
	_, err = writeWhole(ctx, to, name, func(w io.Writer) (err error) {
		c.diff = json.NewEncoder(w)
		results, err = c.run(ctx, p, expected)
		return err
	})
	return results, err
}

// pairTables returns for each table of a its counterpart in b, or nil. That has the same full
// name, or else is the only one left with the same table name, or the only table beside the only table.
func pairTables(a, b []*PlaceTable) []*PlaceTable {
	if len(a) == 1 && len(b) == 1 {
		return b
	}
	partners := make([]*PlaceTable, len(a))
	free := map[schema.Name]*PlaceTable{}
	for _, t := range b {
		free[t.Schema.Name] = t
	}
	for i, t := range a {
		partners[i] = free[t.Schema.Name]
		delete(free, t.Schema.Name)
	}
	seekers, namesakes := map[string][]int{}, map[string][]*PlaceTable{}
	for i, t := range a {
		if name := t.Schema.Name.Table; partners[i] == nil {
			seekers[name] = append(seekers[name], i)
		}
	}
	for name, t := range free {
		namesakes[name.Table] = append(namesakes[name.Table], t)
	}
	for name, at := range seekers {
		if len(at) == 1 && len(namesakes[name]) == 1 {
			partners[at[0]] = namesakes[name][0]
		}
	}
	return partners
}

// keepTextOf reads the inputs again if inference made numbers or dates of a column that the
// other place holds as text, since that may have changed their spelling.
func (p *Place) keepTextOf(ctx context.Context, other *Place) error {
	var types []string
	for i, partner := range pairTables(p.Tables, other.Tables) {
		if partner != nil && p.Tables[i].Inferred {
			types = append(types, textTypes(p.Tables[i].Schema, partner.Schema)...)
		}
	}
	if len(types) == 0 || !p.rereadable {
		return nil
	}
	o := p.options
	o.Types, o.Notify = slices.Concat(types, o.Types), nil
	again, err := OpenPlace(ctx, o, p.inputs...)
	if err != nil {
		return err
	}
	p.Tables = again.Tables
	p.onClose(again.Close)
	return nil
}

// textTypes returns, in the form of Reading.Types, what makes text of the columns that other has as text.
func textTypes(table, other *schema.Table) (types []string) {
	for i := range table.Columns {
		column := &table.Columns[i]
		at := other.ColumnIndex(column.Name)
		if at < 0 || column.Type.IsText() || column.Type.IsBinary() || strings.Contains(column.Name, "=") {
			continue
		}
		if t := &other.Columns[at].Type; t.IsText() || t.IsBinary() || len(t.Labels) > 0 {
			types = append(types, column.Name+"=longtext")
		}
	}
	return types
}

type comparer struct {
	CompareOptions
	mutex sync.Mutex
	diff  *json.Encoder
}

func (c *comparer) run(ctx context.Context, found, expected *Place) ([]TableComparison, error) {
	partners := pairTables(found.Tables, expected.Tables)
	results := make([]TableComparison, len(found.Tables))
	err := found.eachTable(ctx, "compare", found.Tables, func(i int, s share) (err error) {
		t, result := found.Tables[i], &results[i]
		if *result = newComparison(t); partners[i] == nil {
			result.Problem = "the table is only in " + found.Name
			result.Found, err = t.count(ctx)
			return err
		}
		switch err := c.compare(ctx, t, partners[i], s, result); {
		case errors.Is(err, engine.ErrDamaged), errors.Is(err, checksum.ErrNoCommonColumn):
			result.Problem = err.Error()
		case err != nil:
			return fmt.Errorf("table %s: %w", t.Schema.Name, err)
		}
		return nil
	})
	for _, t := range expected.Tables {
		if err == nil && !slices.Contains(partners, t) {
			result := newComparison(t)
			result.Problem = "the table is missing from " + found.Name
			result.Expected, err = t.count(ctx)
			results = append(results, result)
		}
	}
	return results, err
}

func newComparison(t *PlaceTable) TableComparison {
	return TableComparison{Name: t.Schema.Name, Schema: []checksum.SchemaDifference{}, Differences: []checksum.RowDifference{}}
}

func (c *comparer) compare(ctx context.Context, found, expected *PlaceTable, s share, result *TableComparison) (err error) {
	var sides [2]checksum.Side
	for i, t := range []*PlaceTable{found, expected} {
		sides[i] = checksum.Side{Table: t.Schema, Inferred: t.Inferred || c.RowsOnly}
		if sides[i].Rows, err = t.Scan(); err != nil {
			return err
		}
	}
	sides[0].Rows = s.counted(sides[0].Rows)
	result.Schema = checksum.CompareDefinitions(sides[0], sides[1])
	o := checksum.Options{Workers: s.workers, Memory: s.memory}
	result.Comparison, err = checksum.Compare(ctx, sides[0], sides[1], o, func(d *checksum.Difference) error {
		if len(result.Differences) < examplesPerTable {
			result.Differences = append(result.Differences, d.Describe())
		}
		return c.record(result.Name, d)
	})
	result.OK = err == nil && result.Equal() && !slices.ContainsFunc(result.Schema, func(d checksum.SchemaDifference) bool { return d.Fails })
	return err
}

func (c *comparer) record(table schema.Name, d *checksum.Difference) error {
	if c.diff == nil {
		return nil
	}
	line := struct {
		schema.Name
		checksum.RowDifference
	}{table, d.Describe()}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.diff.Encode(line)
}
