// Package survey runs a formats.Source to learn about it, without loading its rows.
package survey

import (
	"context"
	"errors"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/schema"
)

var errEnough = errors.New("enough is known")

// Chunks reads source to its end and calls visit, unless that is nil, for each chunk.
func Chunks(ctx context.Context, source formats.Source, visit func(formats.Chunk) error) error {
	return source.Read(ctx, &sink{visit: visit})
}

// Table reads a source of one table up to its first chunk.
func Table(ctx context.Context, source formats.Source) (table *schema.Table, hasRows bool, err error) {
	s := &sink{visit: func(formats.Chunk) error { return errEnough }}
	if err = source.Read(ctx, s); errors.Is(err, errEnough) {
		return s.table, true, nil
	}
	return s.table, false, err
}

type sink struct {
	table *schema.Table
	visit func(formats.Chunk) error
}

func (s *sink) Define(table *schema.Table) error {
	s.table = table
	return nil
}

func (s *sink) Rows(chunk formats.Chunk) error {
	if chunk.Release != nil {
		defer chunk.Release()
	}
	if s.visit == nil {
		return nil
	}
	return s.visit(chunk)
}

func (*sink) Drop(schema.Name) error        { return nil }
func (*sink) Rename(_, _ schema.Name) error { return nil }
func (*sink) Keep(schema.Object)            {}
func (*sink) Warn(string, *formats.Error)   {}
func (*sink) Detected(_, _, _ string)       {}
