package ingest

import (
	"context"
	"maps"
	"slices"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/schema"
)

// trail is what scripts came to beyond their own bytes. A script can read other files, and a
// load is the same as an earlier one only if those are the same too.
type trail struct {
	// withRows names the files that held rows, and order has them as they came.
	withRows map[string]bool
	order    []string
	tables   map[string]*schema.Table
	objects  []schema.Object
}

// follow returns a source that leaves its trail here.
func (t *trail) follow(source formats.Source) formats.Source {
	if t.tables == nil {
		t.withRows, t.tables = map[string]bool{}, map[string]*schema.Table{}
	}
	return &follower{source: source, trail: t}
}

// sourced returns the files with rows that are not among the inputs.
func (t *trail) sourced(inputs []*hashedInput) []string {
	others := maps.Clone(t.withRows)
	for _, in := range inputs {
		delete(others, in.Name())
	}
	return slices.DeleteFunc(slices.Clone(t.order), func(name string) bool { return !others[name] })
}

type follower struct {
	formats.Sink
	source formats.Source
	trail  *trail
}

func (f *follower) Read(ctx context.Context, sink formats.Sink) error {
	f.Sink = sink
	return f.source.Read(ctx, f)
}

func (f *follower) Define(table *schema.Table) error {
	f.trail.tables[table.Name.String()] = table
	return f.Sink.Define(table)
}

func (f *follower) Drop(name schema.Name) error {
	delete(f.trail.tables, name.String())
	return f.Sink.Drop(name)
}

func (f *follower) Rows(chunk formats.Chunk) error {
	if !f.trail.withRows[chunk.Input] {
		f.trail.withRows[chunk.Input], f.trail.order = true, append(f.trail.order, chunk.Input)
	}
	return f.Sink.Rows(chunk)
}

func (f *follower) Keep(object schema.Object) {
	f.trail.objects = append(f.trail.objects, object)
	f.Sink.Keep(object)
}
