package mysql

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pbxtload/pbxtload/internal/ddl"
	"github.com/pbxtload/pbxtload/remote/internal/driver"
	"github.com/pbxtload/pbxtload/schema"
)

// record is what the books say of a load's effect on one table.
type record struct {
	driver.Record
	// Triggers are those of a replaced table, which go with it and must be made again.
	Triggers []schema.Object `json:",omitempty"`
	Replaced int64           `json:",omitempty"`
	// Unsure is set while rows are added to a table without transactions.
	Unsure bool `json:",omitempty"`
}

func (s *server) receipts() string {
	return quoted(schema.Name{Database: s.books, Table: hiddenPrefix + "receipts"})
}
func (s *server) records() string {
	return quoted(schema.Name{Database: s.books, Table: hiddenPrefix + "records"})
}

// idOf stands for a table in the books and in the names of its staging.
func (s *server) idOf(name schema.Name) string { return hashOf(s.books, name.Database, name.Table) }

func (s *server) ofTable(name schema.Name) string { return " WHERE table_id = '" + s.idOf(name) + "'" }

func (s *server) createBooks(ctx context.Context) error {
	const (
		head = "CREATE TABLE IF NOT EXISTS %s (table_id BINARY(32) NOT NULL, "
		tail = ") ENGINE=InnoDB"
	)
	// Where DDL is restricted, the books may have been made beforehand.
	if s.run(ctx, "SELECT 1 FROM "+s.receipts()+", "+s.records()+" WHERE FALSE") == nil {
		return nil
	}
	return s.run(ctx, "CREATE DATABASE IF NOT EXISTS "+ddl.QuoteName(s.books),
		fmt.Sprintf(head+"content BINARY(32) NOT NULL, from_row BIGINT NOT NULL, to_row BIGINT NOT NULL, digest BINARY(32) NOT NULL,"+
			" PRIMARY KEY (table_id, content, from_row)"+tail, s.receipts()),
		fmt.Sprintf(head+"mark VARBINARY(128) NOT NULL, record LONGBLOB NOT NULL, PRIMARY KEY (table_id, mark)"+tail, s.records()))
}

// readRecords waits for a commit that is under way, if this is the loader with the lock.
func (s *server) readRecords(ctx context.Context) ([]record, error) {
	selection := "SELECT record FROM " + s.records()
	if s.control != nil {
		selection += " FOR UPDATE"
	}
	rows, err := s.query(ctx, selection)
	if err != nil && !hasNumber(err, errNoDatabase, errNoTable) {
		if hasNumber(err, errDatabaseDenied, errTableDenied) {
			err = fmt.Errorf("%w (books=DATABASE in the URL keeps the books elsewhere)", err)
		}
		return nil, err
	}
	records := make([]record, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal([]byte(row[0]), &records[i]); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", s.records(), err)
		}
	}
	return records, nil
}

func (s *server) Records(ctx context.Context) (records []driver.Record, err error) {
	kept, err := s.readRecords(ctx)
	for _, r := range kept {
		records = append(records, r.Record)
	}
	return records, err
}

func (s *server) putRecord(ctx context.Context, r *record) error {
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return run(ctx, s.control, fmt.Sprintf("REPLACE INTO %s (table_id, mark, record) VALUES ('%s', %s, X'%x')", s.records(), s.idOf(r.Name), literal(r.Mark), encoded))
}

func (s *server) dropRecord(ctx context.Context, r *record) error {
	return run(ctx, s.control, "DELETE FROM "+s.records()+s.ofTable(r.Name)+" AND mark = "+literal(r.Mark))
}

// Receipts reads with locks, and so waits for a commit that is under way. A dead loader's
// transaction that has no receipt yet will never be told to commit.
func (s *staging) Receipts(ctx context.Context) ([]driver.Receipt, error) {
	rows, err := s.query(ctx, "SELECT from_row, to_row, digest FROM "+s.receipts()+s.ofTable(s.table.Schema.Name)+
		" AND content = '"+s.content+"' FOR UPDATE")
	receipts := make([]driver.Receipt, len(rows))
	for i, row := range rows {
		r := &receipts[i]
		_, scanErr := fmt.Sscan(row[0]+" "+row[1], &r.From, &r.To)
		err = errors.Join(err, scanErr, r.Digest.UnmarshalText([]byte(row[2])))
	}
	return receipts, err
}

func (s *staging) addReceipt(ctx context.Context, conn *sql.Conn, r driver.Receipt) error {
	err := run(ctx, conn, fmt.Sprintf("INSERT INTO %s (table_id, content, from_row, to_row, digest) VALUES ('%s', '%s', %d, %d, '%s')",
		s.receipts(), s.idOf(s.table.Schema.Name), s.content, r.From, r.To, r.Digest))
	if hasNumber(err, errDuplicateKey) {
		return errOvertaken
	}
	return err
}

func (s *server) dropReceipts(name schema.Name) string {
	return "DELETE FROM " + s.receipts() + s.ofTable(name)
}

// forgetIfEmptied lets shards start over in a table that has lost its rows. They take turns,
// or one could drop the receipts that another has written after doing the same.
func (s *staging) forgetIfEmptied(ctx context.Context) (err error) {
	turn := "'pbxtload " + s.idOf(s.name) + "'"
	if got, err := query(ctx, s.control, "SELECT GET_LOCK("+turn+", 20)"); err != nil {
		return err
	} else if got[0][0] != "1" {
		return errOvertaken
	}
	defer func() { err = errors.Join(err, run(ctx, s.control, "DO RELEASE_LOCK("+turn+")")) }()
	if receipts, err := s.Receipts(ctx); err != nil || len(receipts) == 0 {
		return err
	}
	// The read with locks waits for data nodes, which may commit a batch after its receipt.
	for _, locking := range []string{"", " FOR UPDATE"} {
		if rows, err := s.query(ctx, "SELECT 1 FROM "+quoted(s.name)+" LIMIT 1"+locking); err != nil || len(rows) > 0 {
			return err
		}
	}
	return run(ctx, s.control, s.dropReceipts(s.name))
}
