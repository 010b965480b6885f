package ingest

import (
	"errors"
	"slices"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/ingest/internal/reshape"
	"github.com/pbxtload/pbxtload/ingest/transform"
)

// masks reports whether any column is masked. The readers' messages then quote no value at
// all, since in a damaged row any text may belong to that column.
func (o *Options) masks() bool {
	return slices.ContainsFunc(o.Transforms, func(t transform.Table) bool {
		return slices.ContainsFunc(t.Steps, func(step transform.Step) bool { return step.Op == transform.Mask })
	})
}

func withoutValue(bad *formats.Error) *formats.Error {
	if bad == nil || bad.Value == "" {
		return bad
	}
	discreet := *bad
	discreet.Value = reshape.Withheld
	return &discreet
}

// withhold takes the value out of a reader's error, if the load masks.
func (o *Options) withhold(err error) error {
	if bad, ok := errors.AsType[*formats.Error](err); ok && bad.Value != "" && o.masks() {
		return withoutValue(bad)
	}
	return err
}

// withholdIn does the same for all that parsing a chunk reports.
func (o *Options) withholdIn(chunk *formats.Chunk) {
	if parse := chunk.Parse; o.masks() {
		chunk.Parse = func(out formats.Output) error { return o.withhold(parse(discreetOutput{out})) }
	}
}

type discreetOutput struct{ formats.Output }

func (o discreetOutput) Reject(reason *formats.Error, text []byte) error {
	return o.Output.Reject(withoutValue(reason), text)
}

func (o discreetOutput) Warn(kind string, example *formats.Error) {
	o.Output.Warn(kind, withoutValue(example))
}
