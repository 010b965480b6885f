package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/pbxtload/pbxtload/remote/internal/driver"
	"github.com/pbxtload/pbxtload/schema"
)

const notCarriedOver = "not carried over to PostgreSQL"

// publication is the one transaction that makes all tables of a load visible.
type publication struct {
	*load
	conn
	// warnings are given once it has committed, so that a second try does not repeat them.
	warnings [][2]string
}

// Publish leaves its records pending until the foreign keys are checked, which is done
// after the commit so that readers need not wait for it.
func (l *load) Publish(ctx context.Context) (map[schema.Name]int64, error) {
	if !l.Visible() {
		p := &publication{load: l, conn: l.control}
		if err := p.transact(ctx); err != nil {
			_ = p.run(ctx, "ROLLBACK") // a lost connection has rolled back
			return nil, err
		}
		l.published = l.job
		for _, warning := range p.warnings {
			l.job.Warn(warning[0], warning[1])
		}
	}
	if err := l.validateForeignKeys(ctx); err != nil {
		return nil, err
	}
	records, err := l.ownRecords(ctx)
	if err != nil {
		return nil, err
	}
	replaced := map[schema.Name]int64{}
	for name, r := range records {
		replaced[name] = r.Replaced
	}
	return replaced, l.control.run(ctx, "UPDATE "+l.inBooks("loads")+" SET pending = false WHERE mark = "+literal(l.job.Mark))
}

func (p *publication) warn(kind, format string, args ...any) {
	p.warnings = append(p.warnings, [2]string{kind, fmt.Sprintf(format, args...)})
}

func (p *publication) transact(ctx context.Context) error {
	var fresh, extended []*driver.Table
	for _, t := range p.job.Tables {
		if p.job.Extends(t) {
			extended = append(extended, t)
		} else {
			fresh = append(fresh, t)
		}
	}
	if err := p.run(ctx, "BEGIN", "SET CONSTRAINTS ALL DEFERRED"); err != nil {
		return err
	}
	restore, err := p.dropReplaced(ctx, fresh)
	if err != nil {
		return refusal(err)
	}
	// All tables get their names before an index can take one, and all keys before one is referred to.
	for _, step := range []struct {
		tables []*driver.Table
		do     func(context.Context, *driver.Table) error
	}{{fresh, p.move}, {fresh, p.complete}, {extended, p.apply}, {fresh, p.addForeignKeys}} {
		for _, t := range step.tables {
			if err := step.do(ctx, t); err != nil {
				return fmt.Errorf("table %s: %w", t.Schema.Name, refusal(err))
			}
		}
	}
	for _, o := range p.job.Objects {
		if o.Kind != "database" {
			p.warn(notCarriedOver, "%s %s.%s", o.Kind, o.Database, o.Name)
		}
	}
	if err := p.dropStagings(ctx, p.conn, nil); err != nil {
		return err
	}
	if err := p.forgetDropped(ctx, p.conn); err != nil {
		return err
	}
	return refusal(p.run(ctx, append(restore, "COMMIT")...))
}

// dropReplaced never cascades, so a view on an old table stops the load. It returns the
// statements that give tables outside the load their foreign keys back.
func (p *publication) dropReplaced(ctx context.Context, fresh []*driver.Table) (restore []string, err error) {
	var old []string
	for _, t := range fresh {
		if t.Exists {
			old = append(old, p.relation(t.Schema.Name))
		}
	}
	if len(old) == 0 {
		return nil, nil
	}
	keys, err := p.query(ctx, fmt.Sprintf(`SELECT conrelid::regclass, conname, pg_get_constraintdef(oid) FROM pg_constraint
		WHERE contype = 'f' AND conparentid = 0 AND confrelid = ANY (%[1]s) AND conrelid <> ALL (%[1]s)`, regclasses(old)))
	if err != nil {
		return nil, err
	}
	var drops []string
	for _, key := range keys {
		drops = append(drops, "ALTER TABLE "+key[0]+" DROP CONSTRAINT "+quote(key[1]))
		restore = append(restore, "ALTER TABLE "+key[0]+" ADD CONSTRAINT "+quote(key[1])+" "+key[2])
	}
	return restore, p.run(ctx, append(drops, "DROP TABLE IF EXISTS "+list(old))...)
}

func regclasses(relations []string) string {
	return "ARRAY[" + list(each(relations, literal)) + "]::regclass[]"
}

// move gives a staged table its place and name.
func (p *publication) move(ctx context.Context, t *driver.Table) error {
	s, name := p.stagingOf(t), t.Schema.Name
	if err := ensureSchema(ctx, p.conn, p.schemaOf(name.Database)); err != nil {
		return err
	}
	err := p.run(ctx, "ALTER TABLE "+s.relation()+" RESET (autovacuum_enabled)",
		"ALTER TABLE "+s.relation()+" SET SCHEMA "+quote(p.schemaOf(name.Database)),
		"ALTER TABLE "+p.beside(name, s.name)+" RENAME TO "+quote(name.Table))
	if err != nil {
		return err
	}
	return p.enter(ctx, p.conn, t.Schema, record{Record: driver.Record{Mark: p.job.Mark, Proof: t.Proven, Whole: true}})
}

// beside names something in the schema of a table.
func (l layout) beside(table schema.Name, name string) string {
	return l.relation(schema.Name{Database: table.Database, Table: name})
}

// complete names a table's indexes, and gives it its primary key, defaults and sequence.
func (p *publication) complete(ctx context.Context, t *driver.Table) error {
	s, table := p.stagingOf(t), t.Schema
	if !s.keyless() {
		name, err := p.freeName(ctx, table.Name, "pkey")
		if err != nil {
			return err
		}
		if err := p.run(ctx, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s PRIMARY KEY USING INDEX %s", p.relation(table.Name), quote(name), quote(s.indexName(-1)))); err != nil {
			return err
		}
	}
	for i, index := range table.Indexes {
		name, err := p.freeName(ctx, table.Name, index.Name)
		if err != nil {
			return err
		}
		if err := p.run(ctx, "ALTER INDEX "+p.beside(table.Name, s.indexName(i))+" RENAME TO "+quote(name)); err != nil {
			return err
		}
	}
	for _, column := range table.Generated {
		p.warn(notCarriedOver, "table %s: generated column %q", table.Name, column.Name)
	}
	for _, clause := range table.Clauses {
		p.warn(notCarriedOver, "table %s: %s", table.Name, clause.SQL)
	}
	return p.completeColumns(ctx, table)
}

// freeName returns the table's name with a suffix, since PostgreSQL keeps tables, indexes
// and sequences in one namespace. If that is too long or taken it warns, and numbers it.
func (p *publication) freeName(ctx context.Context, table schema.Name, suffix string) (string, error) {
	wanted := table.Table + "_" + suffix
	for name, number := wanted, 1; ; name, number = numbered(wanted, number), number+1 {
		if len(name) > maxNameBytes {
			continue
		}
		if taken, err := p.text(ctx, "SELECT to_regclass($1)", p.beside(table, name)); err != nil {
			return "", err
		} else if taken != "" {
			continue
		}
		if name != wanted {
			p.warn(renamed, "table %s: %q is %q", table, wanted, name)
		}
		return name, nil
	}
}

const renamed = "renamed for PostgreSQL"

// numbered returns as much of a name as leaves room for a number, and that.
func numbered(name string, number int) string {
	suffix := "_" + strconv.Itoa(number)
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes-len(suffix))], "") + suffix
}

// attempt runs a statement that the load can do without, and warns if the server refuses it.
func (p *publication) attempt(ctx context.Context, table schema.Name, what, statement string) error {
	err := p.run(ctx, "SAVEPOINT attempt")
	if err == nil {
		err = p.run(ctx, statement, "RELEASE attempt")
	}
	const noSchema = "3F000"
	if !isRefusal(err) && !hasCode(err, noSchema) {
		return err
	}
	p.warn(notCarriedOver, "table %s: %s: %s", table, what, reasonOf(err))
	return p.run(ctx, "ROLLBACK TO attempt", "RELEASE attempt")
}
