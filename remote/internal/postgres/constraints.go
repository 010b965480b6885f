package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pbxtload/pbxtload/internal/parallel"
	"github.com/pbxtload/pbxtload/remote/internal/driver"
	"github.com/pbxtload/pbxtload/schema"
)

var (
	presentTime = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\(?(current_timestamp|now|localtime|localtimestamp)(\(\d?\))?\)?$`)
	})
	keyAction = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\bON\s+(DELETE|UPDATE)\s+(CASCADE|RESTRICT|SET\s+NULL|SET\s+DEFAULT|NO\s+ACTION)`)
	})
	lostAttribute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bON UPDATE\b|\bCHECK\s*\(`) })
)

func (p *publication) completeColumns(ctx context.Context, table *schema.Table) (err error) {
	for _, column := range table.Columns {
		what := fmt.Sprintf("the default of column %q", column.Name)
		switch sql := defaultSQL(&column); {
		case column.AutoIncrement:
			err = p.addSequence(ctx, table, column.Name)
		case sql != "":
			err = p.attempt(ctx, table.Name, what, p.setDefault(table, column.Name, sql))
		case column.Default != nil && !column.Default.Null:
			p.warn(notCarriedOver, "table %s: %s", table.Name, what)
		}
		if err != nil {
			return err
		}
		if lostAttribute().MatchString(column.Attributes) {
			p.warn(notCarriedOver, "table %s: column %q: %s", table.Name, column.Name, column.Attributes)
		}
	}
	return nil
}

func (l layout) setDefault(table *schema.Table, column, sql string) string {
	return "ALTER TABLE " + l.relation(table.Name) + " ALTER " + quote(column) + " SET DEFAULT " + sql
}

// defaultSQL returns "" for no default, and for one that has no translation.
func defaultSQL(column *schema.Column) string {
	switch d, t := column.Default, &column.Type; {
	case d == nil || d.Null:
		return ""
	case presentTime().MatchString(d.Expression):
		return fmt.Sprintf("CURRENT_TIMESTAMP(%d)", min(t.Scale, maxFraction))
	case d.Expression != "":
		return ""
	case t.Kind == schema.Bit:
		bits := strings.Join(each(d.Text, func(b byte) string { return fmt.Sprintf("%08b", b) }), "")
		return "B" + literal(bits[max(len(bits)-int(max(t.Length, 1)), 0):])
	case t.IsBinary():
		return literal(`\x` + hex.EncodeToString(d.Text))
	case slices.Contains(d.Text, 0):
		return ""
	default:
		return literal(string(d.Text))
	}
}

func (p *publication) addSequence(ctx context.Context, table *schema.Table, column string) error {
	name, err := p.freeName(ctx, table.Name, column+"_seq")
	if err != nil {
		return err
	}
	sequence := p.beside(table.Name, name)
	return p.run(ctx, fmt.Sprintf("CREATE SEQUENCE %s OWNED BY %s.%s", sequence, p.relation(table.Name), quote(column)),
		p.setDefault(table, column, "nextval("+literal(sequence)+")"),
		advance(sequence, p.relation(table.Name), column, max(table.AutoIncrement, 1)-1))
}

// advance returns the SQL that moves a sequence past a column's values and a number, never back.
func advance(sequence, relation, column string, past uint64) string {
	return fmt.Sprintf(`SELECT setval(%[1]s, least(last, %[2]d)::bigint)
		FROM (SELECT greatest(max(%[3]s)::numeric, %[4]d) AS last FROM %[5]s) AS m WHERE last > coalesce(pg_sequence_last_value(%[1]s), 0)`,
		literal(sequence), int64(math.MaxInt64), quote(column), past, relation)
}

// addForeignKeys adds them unchecked. They are deferrable, so that a later load can add to
// several tables in any order.
func (p *publication) addForeignKeys(ctx context.Context, t *driver.Table) error {
	table := t.Schema
	for i, key := range table.ForeignKeys {
		name := cmp.Or(key.Name, fmt.Sprintf("%s_ibfk_%d", table.Name.Table, i+1))
		if len(name) > maxNameBytes {
			p.warn(renamed, "table %s: foreign key %q is %q", table.Name, name, numbered(name, i+1))
			name = numbered(name, i+1)
		}
		what, parent := fmt.Sprintf("foreign key %q", name), key.Parent
		parent.Database = cmp.Or(parent.Database, table.Name.Database)
		if err := cmp.Or(checkName("the database", parent.Database), checkName("the table", parent.Table)); err != nil {
			p.warn(notCarriedOver, "table %s: %s: %v", table.Name, what, err)
			continue
		}
		err := p.attempt(ctx, table.Name, what, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s) %s DEFERRABLE NOT VALID",
			p.relation(table.Name), quote(name), p.spelled(table.Name, key.Columns), p.relation(parent), p.spelled(parent, key.ParentColumns),
			strings.Join(keyAction().FindAllString(key.Actions, -1), " ")))
		if err != nil {
			return err
		}
	}
	return nil
}

// spelled lists columns in the case that their table has them in, to which MySQL is blind.
func (l *load) spelled(table schema.Name, columns []string) string {
	at := slices.IndexFunc(l.job.Tables, func(t *driver.Table) bool { return t.Schema.Name == table })
	return list(each(columns, func(name string) string {
		if at >= 0 {
			if t := l.job.Tables[at].Schema; t.ColumnIndex(name) >= 0 {
				name = t.Columns[t.ColumnIndex(name)].Name
			}
		}
		return quote(name)
	}))
}

// validateForeignKeys checks the new tables' rows. A key that some break stays NOT VALID,
// since MySQL restores such rows too.
func (l *load) validateForeignKeys(ctx context.Context) error {
	var fresh []string
	for _, t := range l.job.Tables {
		if !l.job.Extends(t) && len(t.Schema.ForeignKeys) > 0 {
			fresh = append(fresh, l.relation(t.Schema.Name))
		}
	}
	keys, err := l.control.query(ctx, "SELECT conrelid::regclass, conname FROM pg_constraint WHERE contype = 'f' AND NOT convalidated AND conrelid = ANY ("+regclasses(fresh)+")")
	if err != nil {
		return err
	}
	return parallel.Each(ctx, l.job.Connections, len(keys), func(_, i int) error {
		err := l.pool.run(ctx, relaxed, "ALTER TABLE "+keys[i][0]+" VALIDATE CONSTRAINT "+quote(keys[i][1]))
		if hasCode(err, foreignKeyViolation) {
			l.job.Warn("foreign key left NOT VALID", reasonOf(err))
			return nil
		}
		return err
	})
}
