package pipeline

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/ingest/internal/convert"
	"github.com/pbxtload/pbxtload/schema"
)

// shape turns the parsed batch into rows of the target table, and is the one place for
// work on whole batches. Each step keeps every row at its position and lists the bad ones
// as faults; only the last takes those out.
func (w *worker) shape() (formats.Parsed, error) {
	rows := w.parsed
	w.faults = w.faults[:0]
	if plan := w.job.Conversion; plan != nil {
		if !w.converter.Follows(plan) {
			converter, err := plan.NewConverter()
			if err != nil {
				return rows, err
			}
			w.converter = converter
		}
		rows.Batch, w.faults = w.converter.Convert(&rows.Batch, w.faults)
	}
	w.faults = findNulls(w.job.Into, &rows.Batch, w.faults)
	if len(w.faults) == 0 {
		return rows, nil
	}
	return w.setAside(rows)
}

// findNulls adds a fault for each NULL in a column that may hold none.
func findNulls(table *schema.Table, rows *schema.Batch, faults []convert.Fault) []convert.Fault {
	for i := range table.Columns {
		column := &table.Columns[i]
		if !column.NotNull || numbered(column) {
			continue
		}
		for word, nulls := range rows.Columns[i].Nulls {
			for ; nulls != 0; nulls &= nulls - 1 {
				faults = append(faults, convert.Fault{
					Row: word<<6 + bits.TrailingZeros64(nulls), Column: column.Name,
					Reason: "the value is missing or NULL, and the column is NOT NULL",
				})
			}
		}
	}
	return faults
}

// setAside rejects each row that has a fault, for its first, and returns the others.
func (w *worker) setAside(rows formats.Parsed) (formats.Parsed, error) {
	slices.SortStableFunc(w.faults, func(a, b convert.Fault) int { return cmp.Compare(a.Row, b.Row) })
	faults := slices.CompactFunc(w.faults, func(a, b convert.Fault) bool { return a.Row == b.Row })
	// More than that cannot be reached, however they interleave with the reader's rejects.
	if limit := w.pipeline.config.MaxRejects; int64(len(faults)) > limit {
		faults = faults[:limit+1]
	}
	for _, fault := range faults {
		text, replay := formats.RowText(w.job.Table, &w.parsed.Batch, fault.Row)
		reason := formats.Error{Line: rows.Lines[fault.Row], Column: fault.Column, Value: fault.Value, Reason: fault.Reason}
		w.addReject(reason, fault.Row, text, replay)
	}
	if err := w.checkRejects(); err != nil {
		return rows, err
	}
	w.picked, w.good.Lines = w.picked[:0], w.good.Lines[:0]
	for row, line := range rows.Lines {
		if len(faults) > 0 && faults[0].Row == row {
			faults = faults[1:]
			continue
		}
		w.picked, w.good.Lines = append(w.picked, uint32(row)), append(w.good.Lines, line)
	}
	w.good.Reset(w.job.Into.Types())
	w.good.AppendPicked(&rows.Batch, w.picked)
	return w.good, nil
}
