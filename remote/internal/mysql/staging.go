package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/pbxtload/pbxtload/internal/ddl"
	"github.com/pbxtload/pbxtload/internal/restore"
	"github.com/pbxtload/pbxtload/remote/internal/driver"
	"github.com/pbxtload/pbxtload/schema"
)

// hiddenPrefix starts the names of tables that are staged or on their way out, and of the
// books, which may share a database with the users' tables.
const hiddenPrefix = "_pbxtload_"

func (s *server) hiddenName(role string, name schema.Name) schema.Name {
	return schema.Name{Database: name.Database, Table: hiddenPrefix + role + "_" + s.idOf(name)[:16]}
}

func (s *server) stagedName(name schema.Name) schema.Name  { return s.hiddenName("new", name) }
func (s *server) retiredName(name schema.Name) schema.Name { return s.hiddenName("old", name) }

// staging is the table that takes the rows of one table of a load.
type staging struct {
	*load
	table *driver.Table
	name  schema.Name
	// content is the same for stagings with the same definition and rows.
	content string
	// create is its CREATE TABLE, and later the indexes that are left out of that.
	create string
	later  []index

	traits      driver.Traits
	insertsOnly bool
	// settings are run before each batch.
	settings []string
}

// index is the name and SQL of a secondary index. One that is special needs its own ALTER.
type index struct {
	name, sql string
	special   bool
}

// Adapt changes no value: the definition is adapted as it is written.
func (s *server) Adapt(_ context.Context, _ *driver.Job, t *driver.Table) error {
	if _, err := restore.ForServers(t.Schema); err != nil {
		return driver.Refused("%w", err)
	}
	return nil
}

func (l *load) Stage(ctx context.Context, t *driver.Table) (driver.Staging, error) {
	s := &staging{load: l, table: t, name: t.Schema.Name}
	if !l.job.InPlace {
		if err := s.define(); err != nil {
			return nil, err
		}
	}
	s.content = hashOf(l.job.Mark, s.create, t.Proof.Digest.String())
	if err := s.createIfNew(ctx); err != nil {
		return nil, err
	}
	kept, err := l.storageOf(ctx, s.name)
	keyed := len(t.Schema.PrimaryKey) > 0
	s.traits = driver.Traits{Ordered: keyed || keepsInputOrder(t.Schema), Serial: !kept.transactional, ReadBesideFinish: kept.transactional}
	s.traits.NearestCollation = slices.ContainsFunc(t.Schema.PrimaryKey, func(p schema.KeyPart) bool {
		collation := t.Schema.Columns[p.Column].Type.Collation
		return l.ownCollation(collation) != collation
	})
	s.insertsOnly = l.loadDataLocks && keyed && !l.job.Extends(t) && slices.ContainsFunc(t.Schema.Columns, func(c schema.Column) bool { return c.AutoIncrement })
	if kept.engine == "SPIDER" { // else the data nodes commit one by one, apart from the receipt
		s.settings = []string{"SET spider_internal_xa = 1"}
	}
	if err == nil && l.job.InPlace && !kept.transactional {
		err = driver.Refused("--shard needs a table with transactions, and this one is %s", kept.engine)
	}
	return s, err
}

// keepsInputOrder reports whether a table without a primary key does. InnoDB sorts one by
// its first unique index without NULLs.
func keepsInputOrder(table *schema.Table) bool {
	nullable := func(p schema.KeyPart) bool { return !table.Columns[p.Column].NotNull }
	return !hasOption(table, "PARTITION BY") &&
		!slices.ContainsFunc(table.Indexes, func(i schema.Index) bool { return i.Unique && !slices.ContainsFunc(i.Parts, nullable) })
}

func hasOption(table *schema.Table, words string) bool {
	return strings.Contains(strings.ToUpper(table.Options), words)
}

func (s *staging) define() error {
	table, err := restore.ForServers(s.table.Schema)
	if err != nil {
		return err
	}
	s.name = s.stagedName(table.Name)
	if s.job.Extends(s.table) {
		table = rowsOnly(table)
	} else if !hasOption(table, "SYSTEM VERSIONING") { // which forbids ALTER TABLE
		s.postponeIndexes(table)
	}
	for i, check := range table.Clauses {
		if s.clashes(s.table, check) {
			table.Clauses[i].SQL = strings.Replace(check.SQL, ddl.QuoteName(check.Name), ddl.QuoteName(standIn(check)), 1)
		}
	}
	table.Name, table.ForeignKeys = s.name, nil
	create := strings.Replace(ddl.CreateTable(table), ddl.QuoteName(s.name.Table), quoted(s.name), 1)
	s.create, err = restore.RenameCollations(create, s.dialect, s.ownCollation)
	return err
}

// ownCollation returns this server's name for a collation, or for the one that sorts alike.
func (s *server) ownCollation(name string) string {
	if s.dialect.MariaDB {
		return cmp.Or(restore.MariaDBCollations[name], name)
	}
	for mySQL, mariaDB := range restore.MariaDBCollations {
		if name == mariaDB {
			return mySQL
		}
	}
	return name
}

// clashes reports whether a clause is a check whose name the table to be replaced may still
// hold: in MySQL those are unique within a database.
func (l *load) clashes(t *driver.Table, clause schema.Clause) bool {
	return !l.dialect.MariaDB && t.Exists && clause.Kind == "check" && clause.Name != ""
}

// standIn is the name of such a check until then. It shows the true one if that fits.
func standIn(check schema.Clause) string {
	const maxName = 64
	if name := hiddenPrefix + check.Name; len(name) <= maxName {
		return name
	}
	return hiddenPrefix + hashOf(check.Name)
}

// rowsOnly returns a table that can just hold rows in their order, until they are applied.
func rowsOnly(table *schema.Table) *schema.Table {
	plain := &schema.Table{PrimaryKey: table.PrimaryKey, Collation: table.Collation, Options: "ENGINE=InnoDB"}
	for _, c := range table.Columns {
		plain.Columns = append(plain.Columns, schema.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull})
	}
	return plain
}

// postponeIndexes leaves only those that an auto-increment column needs, or that have no
// name by which to find them again.
func (s *staging) postponeIndexes(table *schema.Table) {
	table.Indexes = slices.DeleteFunc(table.Indexes, func(i schema.Index) bool {
		needed := slices.ContainsFunc(i.Parts, func(p schema.KeyPart) bool {
			return table.Columns[p.Column].AutoIncrement && (len(table.PrimaryKey) == 0 || table.PrimaryKey[0].Column != p.Column)
		})
		if !needed {
			s.later = append(s.later, index{name: i.Name, sql: ddl.IndexSQL(table, i)})
		}
		return !needed
	})
	table.Clauses = slices.DeleteFunc(table.Clauses, func(c schema.Clause) bool {
		named := c.Kind == "index" && c.Name != ""
		if named {
			s.later = append(s.later, index{name: c.Name, sql: c.SQL, special: true})
		}
		return named
	})
}

func (s *staging) createIfNew(ctx context.Context) error {
	if s.job.InPlace {
		return s.forgetIfEmptied(ctx)
	}
	receipts, err := s.Receipts(ctx)
	if err != nil {
		return err
	}
	if kept, err := s.storageOf(ctx, s.name); err != nil || kept.exists() && len(receipts) > 0 {
		return err
	}
	return s.Reset(ctx)
}

func (s *staging) Reset(ctx context.Context) error {
	return run(ctx, s.control, s.dropReceipts(s.table.Schema.Name), "DROP TABLE IF EXISTS "+quoted(s.name),
		"USE "+ddl.QuoteName(s.name.Database), s.create) // a default may name a sequence
}

func (s *staging) Traits() driver.Traits { return s.traits }

func (s *staging) Count(ctx context.Context) (int64, error) { return s.reader.Count(ctx, s.name) }

func (s *staging) Rows(ctx context.Context) (schema.Rows, error) {
	// An index build needs the table to itself for a moment, and would wait for a long read.
	const manyRows, headStart = 100000, 50 * time.Millisecond
	if len(s.later) > 0 && s.table.Proof.Rows > manyRows {
		time.Sleep(headStart)
	}
	return s.rowsAt(ctx, s.table.Schema, s.name, s.table.Proof.Rows)
}

// Finish builds the ordinary indexes in one pass over the table.
func (s *staging) Finish(ctx context.Context) error {
	if len(s.later) == 0 {
		return nil
	}
	built, err := s.query(ctx, "SELECT index_name FROM information_schema.statistics"+about(s.name))
	if err != nil {
		return err
	}
	var together, statements []string
	alter := "ALTER TABLE " + quoted(s.name) + " "
	for _, i := range s.later {
		switch {
		case slices.ContainsFunc(built, func(row []string) bool { return row[0] == i.name }):
		case i.special:
			statements = append(statements, alter+"ADD "+i.sql)
		default:
			together = append(together, "ADD "+i.sql)
		}
	}
	if len(together) > 0 {
		statements = slices.Insert(statements, 0, alter+list(together))
	}
	err = s.with(ctx, func(conn *sql.Conn) error {
		defer discard(conn) // it will wait as long as reading back takes, which others must not
		return run(ctx, conn, append([]string{"SET lock_wait_timeout = 31536000"}, statements...)...)
	})
	if hasNumber(err, errDuplicateIndex) {
		return errOvertaken
	}
	return err
}
