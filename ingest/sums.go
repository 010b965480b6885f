package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/schema"
)

// Recipes say how the chains of a place are made.
type Recipes struct {
	// File, if not "", has recipes for single tables, as checksum.ReadRecipes reads them.
	File string
	// Settings are as for checksum.Recipe.Set. They apply to every table, after the file.
	Settings []string
}

// TableSum is the checksums of a table.
type TableSum struct {
	Name   schema.Name
	Recipe checksum.Recipe
	checksum.Result
}

// Checksum reads every row of every table.
func (p *Place) Checksum(ctx context.Context, r Recipes) ([]TableSum, error) {
	recipes, err := p.recipes(r)
	if err != nil {
		return nil, err
	}
	sums := make([]TableSum, len(p.Tables))
	err = p.eachTable(ctx, "checksum", p.Tables, func(i int, s share) (err error) {
		sums[i] = TableSum{Name: p.Tables[i].Schema.Name, Recipe: recipes[i]}
		sums[i].Result, err = p.Tables[i].sum(ctx, recipes[i], s.forChecksum())
		return err
	})
	return sums, recipeAsUsage(err)
}

// WriteScript writes SQL with which a server computes the chains that Checksum gives. The
// tables are looked for in Reading.Database, if that is set.
func (p *Place) WriteScript(w io.Writer, r Recipes) error {
	recipes, err := p.recipes(r)
	if err != nil {
		return err
	}
	tables := make([]*schema.Table, len(p.Tables))
	for i, t := range p.Tables {
		tables[i] = renamed(t.Schema, p.options.placed(t.Schema.Name))
	}
	return recipeAsUsage(checksum.WriteScript(w, tables, recipes))
}

func recipeAsUsage(err error) error {
	if errors.Is(err, checksum.ErrRecipe) {
		return invalid("%v (--only picks the tables that a recipe is for)", err)
	}
	return err
}

// recipes returns the recipe of each table.
func (p *Place) recipes(r Recipes) ([]checksum.Recipe, error) {
	if err := p.checkPicked(); err != nil {
		return nil, err
	}
	recipes := make([]checksum.Recipe, len(p.Tables))
	if r.File != "" {
		listed, err := readListing("--recipes", r.File, checksum.ReadRecipes)
		if err != nil {
			return nil, err
		}
		for _, e := range listed {
			if i, name := p.find(e); i >= 0 {
				recipes[i] = e.Recipe
			} else if p.picks(name) {
				return nil, invalid("%s has a recipe for the table %s, which is not in %s (--skip leaves it out)", r.File, name, p.Name)
			}
		}
	}
	for _, setting := range r.Settings {
		for i := range recipes {
			if err := recipes[i].Set(setting); err != nil {
				return nil, invalid("%v", err)
			}
		}
	}
	return recipes, nil
}

func readListing(flag, path string, read func(string, io.Reader) ([]checksum.Expected, error)) ([]checksum.Expected, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	defer file.Close()
	listed, err := read(path, file)
	if errors.Is(err, checksum.ErrBadExpected) {
		return nil, failure(engine.ErrRefused, "%s: %v", flag, err)
	}
	return listed, err
}

// find returns the position and name of the table that a file means, or -1 and the name that it should have.
func (p *Place) find(e checksum.Expected) (int, schema.Name) {
	names := make([]schema.Name, len(p.Tables))
	for i, t := range p.Tables {
		names[i] = t.Schema.Name
	}
	name, ok := e.Find(names)
	if !ok {
		name = p.options.placed(e.Name)
	}
	return slices.Index(names, name), name
}

func (s share) forChecksum() checksum.Options {
	return checksum.Options{Workers: s.workers, Memory: s.memory, Progress: s.progress}
}

func (t *PlaceTable) sum(ctx context.Context, recipe checksum.Recipe, o checksum.Options) (checksum.Result, error) {
	table := t.Schema
	if t.Unordered && !o.SkipChain { // without its key, a recipe takes no order for granted
		table = table.Clone()
		table.PrimaryKey, recipe.OrderBy = nil, slices.Clone(recipe.OrderBy)
		for _, part := range t.Schema.PrimaryKey {
			recipe.OrderBy = append(recipe.OrderBy, table.Columns[part.Column].Name)
		}
	}
	rows, err := t.Scan()
	var result checksum.Result
	if err == nil {
		result, err = recipe.Sum(ctx, table, rows, o)
	}
	if err != nil && !errors.Is(err, checksum.ErrRecipe) {
		err = fmt.Errorf("table %s: %w", table.Name, err)
	}
	return result, err
}

// Check is a table's expected checksums beside those found.
type Check struct {
	schema.Name
	OK bool `json:"ok"`
	// Problem says what is wrong, if anything is.
	Problem   string `json:"problem,omitempty"`
	Algorithm string `json:"algorithm"`
	Expected  Sums   `json:"expected"`
	// Found is nil if the table could not be read.
	Found *Sums `json:"found"`
}

// Sums are the checksums on one side of a Check. Chain and Digest are empty where there is none.
type Sums struct {
	Rows   int64  `json:"rows"`
	Chain  string `json:"chain"`
	Digest string `json:"digest,omitempty"`
}

// VerifyRecorded reads every table and compares it with what its loads recorded.
func (p *Place) VerifyRecorded(ctx context.Context) ([]Check, error) {
	checks := make([]Check, len(p.Tables))
	for i, t := range p.Tables {
		if t.Recorded == nil {
			return nil, invalid("%s has no checksums recorded for table %s; give --expect FILE or --against PLACE", p.Name, t.Schema.Name)
		}
		checks[i] = Check{Name: t.Schema.Name, Expected: Sums{t.Recorded.Rows, t.Recorded.Chain, t.Recorded.Digest.String()}}
	}
	return checks, p.runChecks(ctx, checks, p.Tables, make([]checksum.Recipe, len(checks)))
}

// VerifyExpected compares the tables that a file lists, as checksum.ReadExpected reads it. One
// that is missing fails, unless Only or Skip leaves it out.
func (p *Place) VerifyExpected(ctx context.Context, file string) ([]Check, error) {
	listed, err := readListing("--expect", file, checksum.ReadExpected)
	if err != nil {
		return nil, err
	}
	var checks, missing []Check
	var tables []*PlaceTable
	var recipes []checksum.Recipe
	for _, e := range listed {
		i, name := p.find(e)
		check := Check{Name: name, Algorithm: e.Recipe.Algorithm.String(), Expected: Sums{Rows: e.Rows, Chain: e.Chain}}
		if i >= 0 {
			checks, tables, recipes = append(checks, check), append(tables, p.Tables[i]), append(recipes, e.Recipe)
		} else if p.picks(name) && !slices.ContainsFunc(p.leftOut, func(hidden schema.Name) bool { return e.Name == schema.Name{Table: hidden.Table} }) {
			check.Problem = "the table is missing"
			missing = append(missing, check)
		}
	}
	for _, t := range p.Tables {
		if !slices.Contains(tables, t) {
			p.notify(fmt.Sprintf("table %s is not checked, since %s does not list it", t.Schema.Name, file))
		}
	}
	if len(checks) > 0 || len(missing) == 0 {
		err = p.runChecks(ctx, checks, tables, recipes)
	}
	return append(checks, missing...), err
}

// runChecks fills in what is found. Damage fails one check, and the others go on.
func (p *Place) runChecks(ctx context.Context, checks []Check, tables []*PlaceTable, recipes []checksum.Recipe) error {
	if len(checks) == 0 {
		return p.nothingChecked()
	}
	return p.eachTable(ctx, "checksum", tables, func(i int, s share) error {
		c, o := &checks[i], s.forChecksum()
		c.Algorithm, o.SkipChain = recipes[i].Algorithm.String(), c.Expected.Chain == "" && c.Expected.Digest != ""
		found, err := tables[i].sum(ctx, recipes[i], o)
		if errors.Is(err, engine.ErrDamaged) || errors.Is(err, checksum.ErrRecipe) {
			c.Problem = err.Error()
			return nil
		}
		c.judge(Sums{found.Rows, found.Chain, found.Digest.String()})
		return err
	})
}

func (p *Place) nothingChecked() error {
	return cmp.Or(p.checkPicked(), failure(engine.ErrMismatch, "no table of %s was checked, so nothing is verified", p.Name))
}

func (c *Check) judge(found Sums) {
	switch c.Found = &found; {
	case found.Rows != c.Expected.Rows:
		c.Problem = "the number of rows differs"
	case found.Chain != c.Expected.Chain:
		c.Problem = "the chain differs"
	case found.Digest != cmp.Or(c.Expected.Digest, found.Digest):
		c.Problem = fmt.Sprintf("the digest is %s, not %s", found.Digest, c.Expected.Digest)
	default:
		c.OK = true
	}
}
