package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pbxtload/pbxtload/remote/internal/driver"
	"github.com/pbxtload/pbxtload/schema"
)

const (
	// copyHeader is the signature of the binary format, with no flags and no extension.
	copyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	// ordinal numbers the staged rows of a table without a primary key. The server puts a
	// short row in any page that has room, so the order of arrival would be lost.
	ordinal = "pbxtload ordinal"
)

var copyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// staging is a table in the books' schema.
type staging struct {
	load  *load
	table *schema.Table
	// content tells this load's rows from those that another has left under the name.
	name, content string
	// extends says that the rows will be copied into a table that exists.
	extends bool
}

func (s *staging) relation() string { return s.load.inBooks(s.name) }
func (s *staging) keyless() bool    { return len(s.table.PrimaryKey) == 0 }

func (s *staging) Traits() driver.Traits {
	return driver.Traits{Ordered: true, ReadBesideFinish: !s.keyless()}
}

func (s *staging) Reset(ctx context.Context) error {
	columns := each(s.table.Columns, func(c schema.Column) string {
		if c.NotNull {
			return quote(c.Name) + " " + sqlType(&c.Type) + " NOT NULL"
		}
		return quote(c.Name) + " " + sqlType(&c.Type)
	})
	if s.keyless() {
		columns = append(columns, quote(ordinal)+" bigint")
	}
	return refusal(s.load.pool.run(ctx, relaxed, s.load.dropStaging(s.name),
		fmt.Sprintf("CREATE TABLE %s (%s) WITH (autovacuum_enabled = false)", s.relation(), list(columns)),
		fmt.Sprintf("INSERT INTO %s VALUES (%s, %s)", s.load.inBooks("stagings"), literal(s.name), literal(s.content))))
}

// relaxed lets a transaction commit without waiting for the disk. A crash may then lose it,
// but only whole, and publishing waits for all that went before.
const relaxed = "SET LOCAL synchronous_commit = off"

// Receipts first waits, by a lock, for all that a dead loader's sessions still do to the table.
func (s *staging) Receipts(ctx context.Context) ([]driver.Receipt, error) {
	rows, err := ask(ctx, s.load.pool, func(c conn) ([][]string, error) {
		if err := c.run(ctx, "BEGIN", relaxed, "LOCK TABLE "+s.relation(), "COMMIT"); err != nil {
			return nil, err
		}
		return c.query(ctx, "SELECT receipt FROM "+s.load.inBooks("receipts")+" WHERE staging = $1", s.name)
	})
	receipts := make([]driver.Receipt, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = json.Unmarshal([]byte(rows[i][0]), &receipts[i])
	}
	return receipts, err
}

func (s *staging) Count(ctx context.Context) (int64, error) {
	return ask(ctx, s.load.pool, func(c conn) (int64, error) { return c.number(ctx, "SELECT count(*) FROM "+s.relation()) })
}

func (s *staging) Send(ctx context.Context, batch *schema.Batch, receipt driver.Receipt) error {
	codecs, err := codecsOf(s.table)
	if err != nil {
		return err
	}
	buffer := copyBuffers.Get().(*[]byte)
	*buffer = s.encode((*buffer)[:0], codecs, batch, receipt.From)
	err = s.load.pool.with(ctx, func(c conn) error {
		tag, err := c.CopyFrom(ctx, bytes.NewReader(*buffer), fmt.Sprintf("BEGIN; %s; INSERT INTO %s VALUES (%s, %d, %s); COPY %s FROM STDIN (FORMAT binary)",
			relaxed, s.load.inBooks("receipts"), literal(s.name), receipt.From, asJSON(receipt), s.relation()))
		if err != nil {
			return err
		} else if tag.RowsAffected() != int64(batch.Len()) {
			return driver.Mismatch("the server took %d of %d rows", tag.RowsAffected(), batch.Len())
		}
		return c.run(ctx, "COMMIT")
	})
	if err == nil { // after a failure the client may still be reading it
		copyBuffers.Put(buffer)
	}
	return refusal(err)
}

// encode writes each row as the number of its fields, and each field as its length and bytes.
func (s *staging) encode(dst []byte, codecs []codec, batch *schema.Batch, firstRow int64) []byte {
	const null, end, lengthBytes, ordinalBytes = math.MaxUint32, math.MaxUint16, 4, 8
	fields, numbered := uint16(len(codecs)), s.keyless()
	if numbered {
		fields++
	}
	dst = append(dst, copyHeader...)
	for row := range batch.Len() {
		dst = wire.AppendUint16(dst, fields)
		for i := range codecs {
			if dst = wire.AppendUint32(dst, null); !batch.Columns[i].IsNull(row) {
				start := len(dst)
				dst = codecs[i].put(dst, &batch.Columns[i], row)
				wire.PutUint32(dst[start-lengthBytes:], uint32(len(dst)-start))
			}
		}
		if numbered {
			dst = wire.AppendUint64(wire.AppendUint32(dst, ordinalBytes), uint64(firstRow)+uint64(row))
		}
	}
	return wire.AppendUint16(dst, end)
}

func (s *staging) Rows(ctx context.Context) (schema.Rows, error) {
	if s.keyless() {
		if err := s.load.pool.with(ctx, func(c conn) error { return s.putInOrder(ctx, c) }); err != nil {
			return nil, err
		}
	}
	return s.load.rowsAt(ctx, s.table, s.relation())
}

// putInOrder rewrites the table in the order of its ordinals, and drops them.
func (s *staging) putInOrder(ctx context.Context, c conn) error {
	attributes, err := attributesOf(ctx, c, s.relation())
	if _, numbered := findAttribute(attributes, ordinal); !numbered {
		return err
	}
	return c.run(ctx, relaxed, fmt.Sprintf("CREATE INDEX %[1]s ON %[2]s (%[3]s); CLUSTER %[2]s USING %[1]s; ALTER TABLE %[2]s DROP %[3]s",
		quote(s.name+"_order"), s.relation(), quote(ordinal)))
}

// indexName names the staged form of an index, by its position, or of the primary key, by -1.
func (s *staging) indexName(position int) string { return fmt.Sprintf("%s_%d", s.name, position+1) }

// Finish builds the indexes side by side. That of the primary key becomes a constraint only
// in Publish, since this takes a lock that would keep out the others and the reading back.
func (s *staging) Finish(ctx context.Context) error {
	if s.extends {
		return s.load.pool.run(ctx, "ANALYZE "+s.relation())
	}
	group, ctx := errgroup.WithContext(ctx)
	build := func(position int, what, kind string, parts []string) {
		group.Go(func() error {
			err := s.load.pool.run(ctx, relaxed, fmt.Sprintf("CREATE %s IF NOT EXISTS %s ON %s (%s)", kind, quote(s.indexName(position)), s.relation(), list(parts)))
			if err != nil {
				return fmt.Errorf("%s: %w", what, refusal(err))
			}
			return nil
		})
	}
	if !s.keyless() {
		build(-1, "primary key", "UNIQUE INDEX", keyNames(s.table))
	}
	for i, index := range s.table.Indexes {
		kind := "INDEX"
		if index.Unique {
			kind = "UNIQUE INDEX"
		}
		build(i, fmt.Sprintf("index %q", index.Name), kind, each(index.Parts, s.indexPart))
	}
	return group.Wait()
}

func (s *staging) indexPart(p schema.KeyPart) string {
	part := quote(s.table.Columns[p.Column].Name)
	if p.Prefix > 0 {
		part = fmt.Sprintf("substr(%s, 1, %d)", part, p.Prefix)
	}
	if p.Descending {
		part += " DESC"
	}
	return part
}
