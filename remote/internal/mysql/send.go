package mysql

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"strings"

	client "github.com/go-sql-driver/mysql"

	"github.com/pbxtload/pbxtload/remote/internal/driver"
	"github.com/pbxtload/pbxtload/schema"
)

const (
	// insertBytes is where an INSERT ends, if max_allowed_packet allows as much.
	insertBytes = 256 << 10
	// packetOverhead is room for what the protocol adds to a statement.
	packetOverhead = 16
)

func (s *staging) Send(ctx context.Context, batch *schema.Batch, receipt driver.Receipt) error {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	if !s.insertsOnly && !s.noLoadData.Load() {
		err := s.commit(ctx, e, batch, receipt, tabbed, s.loadData)
		if !hasNumber(err, loadDataOff...) {
			return err
		}
		s.noLoadData.Store(true)
	}
	return s.commit(ctx, e, batch, receipt, tuples, s.insert)
}

// A sender stores an encoder's rows, and returns how many the server has taken.
type sender func(ctx context.Context, conn *sql.Conn, e *encoder, rows int) (int64, error)

func (s *staging) commit(ctx context.Context, e *encoder, batch *schema.Batch, receipt driver.Receipt, spelling *syntax, send sender) error {
	if err := e.reset(s.table.Schema, batch, spelling); err != nil {
		return err
	}
	return s.with(ctx, func(conn *sql.Conn) error {
		if err := run(ctx, conn, s.settings...); err != nil {
			return err
		}
		return transact(ctx, conn, func() error {
			stored, err := send(ctx, conn, e, batch.Len())
			if err == nil && stored != int64(batch.Len()) {
				err = driver.Refused("the server took %d of %d rows", stored, batch.Len())
			}
			if err != nil {
				return fmt.Errorf("the batch from row %d: %w", receipt.From+1, err)
			}
			return s.addReceipt(ctx, conn, receipt)
		})
	})
}

// loadData offers the rows under a name that nobody can guess, and only during the statement.
func (s *staging) loadData(ctx context.Context, conn *sql.Conn, e *encoder, rows int) (int64, error) {
	for row := range rows {
		e.appendRow(row)
	}
	name := rand.Text()
	client.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(e.out) })
	defer client.DeregisterReaderHandler(name)
	statement := fmt.Sprintf("LOAD DATA LOCAL INFILE 'Reader::%s' INTO TABLE %s CHARACTER SET binary %s", name, quoted(s.name), loadDataColumns(s.table.Schema))
	return write(ctx, conn, statement, e.excused...)
}

// loadDataColumns lets the server copy bytes where they are the stored form, and sends the
// other columns through a variable.
func loadDataColumns(table *schema.Table) string {
	targets := columnNames(table)
	var assignments []string
	for i := range targets {
		t, conversion := &table.Columns[i].Type, "CONVERT(@v%d USING utf8mb4)"
		switch {
		case isNumbered(t):
			conversion = "CAST(@v%d AS UNSIGNED)"
		case t.IsText() && strings.HasPrefix(t.Collation, "utf8"), t.IsBinary(), t.Kind <= schema.Time:
			continue
		}
		assignments, targets[i] = append(assignments, targets[i]+" = "+fmt.Sprintf(conversion, i)), fmt.Sprintf("@v%d", i)
	}
	if len(assignments) == 0 {
		return "(" + list(targets) + ")"
	}
	return "(" + list(targets) + ") SET " + list(assignments)
}

func (s *staging) insert(ctx context.Context, conn *sql.Conn, e *encoder, rows int) (stored int64, err error) {
	head := "INSERT INTO " + quoted(s.name) + " (" + list(columnNames(s.table.Schema)) + ") VALUES "
	limit := s.maxPacket - packetOverhead
	for row := 0; row < rows; {
		e.out = append(e.out[:0], head...)
		for first := row; row < rows && (row == first || len(e.out) < insertBytes); row++ {
			before := len(e.out)
			if e.appendRow(row); len(e.out) > limit && row == first {
				return 0, fmt.Errorf("a row needs %d bytes; raise the server's max_allowed_packet of %d", len(e.out)+packetOverhead, s.maxPacket)
			} else if len(e.out) > limit {
				e.out = e.out[:before]
				break
			}
		}
		taken, err := write(ctx, conn, string(e.out[:len(e.out)-len(",")]), e.excused...)
		if err != nil {
			return 0, err
		}
		stored += taken
	}
	return stored, nil
}
