package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/internal/ddl"
	"github.com/pbxtload/pbxtload/internal/restore"
	"github.com/pbxtload/pbxtload/remote/internal/driver"
	"github.com/pbxtload/pbxtload/schema"
)

// load is one try at a job.
type load struct {
	*server
	job *driver.Job
	// pending has the job's records once all its tables are verified and publishing has begun.
	pending map[schema.Name]*record
	// swapped has the tables that an earlier try has put in their places.
	swapped map[schema.Name]bool
	// owed has the triggers that abandoned loads may have taken from the job's tables.
	owed map[schema.Name][]schema.Object
}

func (s *server) Begin(ctx context.Context, job *driver.Job) (driver.Load, error) {
	l := &load{server: s, job: job, pending: map[schema.Name]*record{}, swapped: map[schema.Name]bool{}, owed: map[schema.Name][]schema.Object{}}
	if err := s.createBooks(ctx); err != nil {
		return nil, err
	}
	if err := l.findPending(ctx); err != nil || l.Visible() || job.InPlace {
		return l, err
	}
	for _, t := range job.Tables {
		if err := l.checkExisting(ctx, t); err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Schema.Name, err)
		}
	}
	if err := l.createDatabases(ctx); err != nil {
		return nil, err
	}
	sequences, _ := restore.OrderObjects(job.Objects, s.dialect.MariaDB)
	for _, sequence := range sequences {
		if err := l.createObject(ctx, sequence, false); err != nil && !hasNumber(err, errTableExists) {
			return nil, err
		}
	}
	return l, nil
}

func (l *load) Visible() bool { return len(l.pending) > 0 && len(l.pending) == len(l.job.Tables) }

// checkExisting refuses, before any row is sent, what publishing could not do.
func (l *load) checkExisting(ctx context.Context, t *driver.Table) error {
	kept, err := l.storageOf(ctx, t.Schema.Name)
	switch {
	case err != nil || !kept.exists() || l.swapped[t.Schema.Name]:
		return err
	case !t.Exists && l.job.Mode != engine.Replace:
		return driver.Refused("it already exists (--mode append, replace or upsert changes it)")
	case kept.isLink() && l.job.Mode == engine.Replace:
		return driver.Refused("--mode replace cannot stage a %s table, which keeps its rows elsewhere; empty it and use --mode append", kept.engine)
	}
	return nil
}

// createDatabases leaves those that exist as they are.
func (l *load) createDatabases(ctx context.Context) error {
	statements := map[string]string{}
	for _, t := range l.job.Tables {
		statements[t.Schema.Name.Database] = ""
	}
	for _, object := range l.job.Objects {
		if object.Kind == "database" {
			statements[object.Database] = object.SQL
		} else if _, known := statements[object.Database]; !known {
			statements[object.Database] = ""
		}
	}
	for _, name := range slices.Sorted(maps.Keys(statements)) {
		if name == "" || slices.Contains(systemDatabases, name) {
			return driver.Refused("the database %q is the server's own; leave its tables out with --skip", name)
		}
		collation, err := restore.DatabaseCollation(statements[name], ddl.Context{MariaDB: l.dialect.MariaDB})
		if err != nil {
			return err
		}
		create := "CREATE DATABASE IF NOT EXISTS " + ddl.QuoteName(name)
		if collation != "" {
			create += " COLLATE " + l.ownCollation(collation)
		}
		if run(ctx, l.control, "USE "+ddl.QuoteName(name)) != nil {
			if err := run(ctx, l.control, create); err != nil {
				return err
			}
		}
	}
	return nil
}

// createObject runs an object's SQL, which the connection takes only as a single statement.
func (l *load) createObject(ctx context.Context, object schema.Object, replace bool) error {
	session := restore.SessionOf(object, l.dialect.MariaDB)
	create, err := restore.RenameCollations(object.SQL, session, l.ownCollation)
	statements := []string{"USE " + ddl.QuoteName(object.Database), "SET sql_mode = " + literal(restore.ModeOf(object))}
	if replace && !isPackageBody(create, session) { // a body goes with its package
		statements = append(statements, "DROP "+object.Kind+" IF EXISTS "+ddl.QuoteName(object.Name))
	}
	if err == nil {
		err = errors.Join(run(ctx, l.control, append(statements, create)...), run(ctx, l.control, "SET sql_mode = '"+loadMode+"'"))
	}
	if err != nil {
		return fmt.Errorf("%s %s.%s: %w", object.Kind, object.Database, object.Name, err)
	}
	return nil
}

func isPackageBody(statement string, session ddl.Context) bool {
	tokens, err := ddl.NewTokens([]byte(statement), session)
	for err == nil && !tokens.AtEnd() {
		if tokens.Accept("PACKAGE", "BODY") {
			return true
		}
		tokens.Next()
	}
	return false
}

func (l *load) Discard(ctx context.Context) error {
	if len(l.pending) > 0 {
		return nil
	}
	for _, t := range l.job.Tables {
		name := t.Schema.Name
		if err := run(ctx, l.control, l.dropReceipts(name), "DROP TABLE IF EXISTS "+quoted(l.stagedName(name))); err != nil {
			return err
		}
	}
	return nil
}
