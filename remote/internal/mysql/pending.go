package mysql

import (
	"context"
	"errors"
	"slices"

	"github.com/pbxtload/pbxtload/engine"
	"github.com/pbxtload/pbxtload/remote/internal/driver"
	"github.com/pbxtload/pbxtload/schema"
)

// owedMark is that of a record which only keeps the triggers of an abandoned load, until
// another has created them.
const owedMark = "triggers"

// findPending also ends other unfinished loads of the job's tables, whose staging it will take.
func (l *load) findPending(ctx context.Context) error {
	records, err := l.readRecords(ctx)
	for i := 0; i < len(records) && err == nil; i++ {
		r := &records[i]
		ours := slices.ContainsFunc(l.job.Tables, func(t *driver.Table) bool { return t.Schema.Name == r.Name })
		switch {
		case !ours:
		case r.Mark == owedMark:
			l.owed[r.Name] = withTriggers(l.owed[r.Name], r.Triggers)
		case r.Unsure && l.job.Mode != engine.Upsert:
			return errors.Join(l.dropRecord(ctx, r), driver.Refused("table %s has no transactions, and a load was stopped while adding rows to it;"+
				" check which rows it has, since the next load will add all of its own", r.Name))
		case r.Mark == l.job.Mark && !r.Unsure && l.closing == l.job:
			l.pending[r.Name], l.swapped[r.Name] = r, true
		case r.Mark == l.job.Mark && !r.Unsure && r.Pending:
			err = l.resume(ctx, r)
		case r.Pending && (r.Whole || r.Unsure):
			err = l.abandon(ctx, r)
		}
	}
	return err
}

// resume takes up a record of this job only if its rows are still there, staged or in place.
func (l *load) resume(ctx context.Context, r *record) error {
	staged, err := l.storageOf(ctx, l.stagedName(r.Name))
	if err != nil {
		return err
	}
	live, err := l.storageOf(ctx, r.Name)
	if err != nil {
		return err
	}
	swaps, intact := r.Whole && !l.job.InPlace, false
	if swaps && staged.exists() {
		inStaging := r.Record
		inStaging.Name = l.stagedName(r.Name)
		intact, err = inStaging.Stands(ctx, l.server, l.job.Connections)
	}
	if err == nil && !intact && live.exists() {
		intact, err = r.Stands(ctx, l.server, l.job.Connections)
		l.swapped[r.Name] = swaps && intact
	}
	switch {
	case err != nil:
		return err
	case intact:
		l.pending[r.Name] = r
		return nil
	case swaps && live.exists() && l.job.Mode != engine.Replace:
		return errors.Join(l.abandon(ctx, r), driver.Refused("table %s does not have just the rows that this load, before it was stopped, was publishing;"+
			" check which rows it has, since the next load will send all of its own", r.Name))
	}
	return l.abandon(ctx, r)
}

// abandon drops a pending record, but not its triggers, of which it may have the only copy.
func (l *load) abandon(ctx context.Context, r *record) error {
	if len(r.Triggers) > 0 {
		l.owed[r.Name] = withTriggers(r.Triggers, l.owed[r.Name])
		owed := &record{Record: driver.Record{Name: r.Name, Mark: owedMark, Pending: true}, Triggers: l.owed[r.Name]}
		if err := l.putRecord(ctx, owed); err != nil {
			return err
		}
	}
	return l.dropRecord(ctx, r)
}

// withTriggers adds those of more whose names are not taken.
func withTriggers(triggers, more []schema.Object) []schema.Object {
	for _, trigger := range more {
		if !slices.ContainsFunc(triggers, func(o schema.Object) bool { return o.Name == trigger.Name }) {
			triggers = append(triggers, trigger)
		}
	}
	return triggers
}
