package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/textout"
	"github.com/pbxtload/pbxtload/internal/s3"
	"github.com/pbxtload/pbxtload/remote"
	"github.com/pbxtload/pbxtload/schema"
)

// ServerOptions apply when Options.Into is a server's URL.
type ServerOptions struct {
	// WorkDir is where the rows are sorted and kept, compressed, until the server has them.
	// The default is the folder for temporary files.
	WorkDir string
	// Connections is how many work at a time. The default is Workers, but from 4 to 16.
	Connections int
	// Unordered sends tables without a primary key over many connections, which gives up
	// their order, and proves them by digest alone.
	Unordered bool
	// Retry is for how long to try again after a deadlock or a lost connection, while no
	// batch gets through. The default is a minute; a negative time means never.
	Retry time.Duration
	// NullBadDates stores NULL for dates that PostgreSQL does not have, such as 0000-00-00,
	// and StripNUL removes the NUL bytes that its text cannot hold. Both are else refused.
	NullBadDates, StripNUL bool
	// Shard is "I/N" for one of N loaders that share a load, or "finish/N" for its last step.
	Shard string
}

func (o *Options) checkServers() error {
	switch {
	case len(o.Inputs) > 1 && slices.ContainsFunc(o.Inputs, remote.IsURL):
		return invalid("a server must be the only input of a load")
	case !remote.IsURL(o.Into) && o.Server != ServerOptions{}:
		return invalid("--work-dir, --connections, --unordered, --retry, --shard, --null-bad-dates and --strip-nul need a server's URL for --into")
	case !remote.IsURL(o.Into):
		return nil
	case o.NoIndexes:
		return invalid("--no-indexes needs a store for --into")
	case o.Server.Connections < 0 || o.Server.Connections > maxWorkers:
		return invalid("--connections must be from 1 to %d", maxWorkers)
	case o.Server.Shard != "" && (o.Mode != engine.Append || o.AddColumns):
		return invalid("--shard needs --mode append, into tables that exist, and cannot add columns")
	}
	_, err := remote.ParseShard(o.Server.Shard)
	return err
}

// connect opens the server that Into names, if it does, and takes over its defaults. From
// then on Into has no password.
func (l *load) connect(ctx context.Context) (err error) {
	if !remote.IsURL(l.Into) {
		return nil
	}
	if l.server, err = remote.Open(ctx, l.Into); err != nil {
		return err
	}
	l.Into, l.defaultDatabase = l.server.Name, l.server.Database
	l.Dialect, l.Collation = cmp.Or(l.Dialect, l.server.Dialect), cmp.Or(l.Collation, l.server.Collation)
	return nil
}

func (l *load) disconnect() {
	if l.server != nil {
		_ = l.server.Close() // all that counts is committed
	}
}

func (l *load) openTarget(ctx context.Context) (target, error) {
	if l.server != nil {
		return l.openServer(ctx)
	}
	return openStore(&l.Options)
}

// expand finds the inputs. A server is read as the dump that it would make of itself.
func (l *load) expand(ctx context.Context) (release func(), err error) {
	if !remote.IsURL(l.Inputs[0]) {
		if l.set, err = input.Expand(ctx, l.Inputs, l.Stdin); err != nil {
			return nil, err
		}
		return func() { _ = l.set.Close() }, nil
	}
	source, err := OpenPlace(ctx, PlaceOptions{Reading: Reading{Only: l.Only, Skip: l.Skip}, Workers: l.Workers}, l.Inputs[0])
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(source.checkPicked(), source.objectsErr); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	l.Inputs, l.Only, l.Skip = []string{source.Name}, nil, nil
	dump, stop := source.startDump()
	if l.set, err = input.Expand(ctx, []string{"-"}, dump); err != nil {
		stop()
		return nil, err
	}
	l.set.Items[0].Input = namedInput{l.set.Items[0].Input, source.Name}
	return func() { stop(); _ = l.set.Close() }, nil
}

type namedInput struct {
	formats.Input
	name string
}

func (n namedInput) Name() string { return n.name }

// startDump streams a server's place as SQL. Stop closes the place.
func (p *Place) startDump() (dump io.Reader, stop func()) {
	reader, writer := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		writer.CloseWithError(p.writeDump(writer))
	}()
	return reader, func() {
		_ = reader.Close()
		_ = p.Close() // it was only read
		<-done
	}
}

func (p *Place) writeDump(w io.Writer) error {
	tables := make([]textout.Table, len(p.Tables))
	for i, t := range p.Tables {
		rows, err := t.Scan()
		if err != nil {
			return err
		}
		tables[i] = textout.Table{Schema: t.Schema, Rows: rows}
	}
	objects := slices.DeleteFunc(p.Objects, func(o schema.Object) bool {
		return o.Table != "" && !p.picks(schema.Name{Database: o.Database, Table: o.Table})
	})
	return textout.SQL(context.Background(), w, tables, objects, textout.Options{Workers: p.options.Workers})
}

// nameOf returns what messages call a place. It has no password.
func nameOf(names []string) string {
	names = slices.Clone(names)
	for i, name := range names {
		if !s3.IsURL(name) {
			names[i] = remote.Redact(name)
		}
	}
	return strings.Join(names, " ")
}

// openServer reads a server in one snapshot.
func (p *Place) openServer(ctx context.Context, url string) error {
	server, err := remote.Open(ctx, url)
	if err != nil {
		return err
	}
	p.onClose(server.Close)
	snapshot, err := server.Snapshot(ctx, func(name schema.Name) bool {
		picked := p.picks(name)
		if !picked {
			p.leftOut = append(p.leftOut, name)
		}
		return picked
	})
	if err != nil {
		return err
	}
	if len(snapshot.Tables)+len(p.leftOut) == 0 && server.Database != "" {
		return errors.Join(fmt.Errorf("%s: there is no table in database %q that this user may see", p.Name, server.Database), snapshot.Close())
	}
	p.onClose(snapshot.Close)
	ctx, cancel := context.WithCancel(ctx)
	p.onClose(func() error { cancel(); return nil })
	p.serial = true
	p.Objects, p.objectsErr = snapshot.Objects(ctx, server.Database == "" && len(p.options.Only) == 0)
	recorded := recordedOn(ctx, server)
	for _, table := range snapshot.Tables {
		scan := func() (schema.Rows, error) { return snapshot.Rows(ctx, table) }
		p.Tables = append(p.Tables, &PlaceTable{Schema: table, Scan: scan, Recorded: recorded[table.Name]})
	}
	return nil
}

// recordedOn returns the checksums of the tables whose rows all came from one load.
func recordedOn(ctx context.Context, server *remote.Server) map[schema.Name]*checksum.Result {
	records, _ := server.Records(ctx) // a reader need not be allowed to see the books
	recorded := map[schema.Name]*checksum.Result{}
	for _, record := range records {
		if _, several := recorded[record.Name]; several || !record.Whole || record.Pending {
			recorded[record.Name] = nil
		} else {
			recorded[record.Name] = &record.Proof
		}
	}
	return recorded
}
