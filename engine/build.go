package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pbxtload/pbxtload/checksum"
	"github.com/pbxtload/pbxtload/engine/internal/tree"
	"github.com/pbxtload/pbxtload/internal/parallel"
	"github.com/pbxtload/pbxtload/schema"
)

// syncAheadBytes is the size of run from which syncing it starts at once, beside the
// index builds, and not at the commit.
const syncAheadBytes = 4 << 20

// build turns the staged rows of one table into a new layer on top of it.
type build struct {
	op     *operation
	plan   *Plan
	meters *meters
	layout *layout
	staged *stagedRows
	// indexes are those that get entries.
	indexes []*indexLayout
	state   *tableState
	result  Loaded
}

// layer is a run of rows and a run of entries for each index.
type layer struct {
	rows    *tree.Tree
	stored  tree.Stored
	entries []tree.Stored
	// proof is of the rows as they were read back.
	proof checksum.Result
}

func newBuild(op *operation, plan *Plan, table *schema.Table, pieces []stagedPiece, m *meters) (*build, error) {
	b := &build{op: op, plan: plan, meters: m}
	existing := op.next.head().table(table.Name)
	var err error
	if b.state, err = stateFor(table, existing, plan.Mode); err != nil {
		return nil, err
	}
	if b.layout, err = newLayout(table, b.state.ColumnIDs); err != nil {
		return nil, err
	}
	if existing != nil {
		b.result.Before = existing.Count
	}
	for _, index := range b.layout.indexes {
		if b.state.index(index.Name) == nil && b.state.Count == 0 && (index.Unique || !plan.SkipIndexes) {
			b.state.Indexes = append(b.state.Indexes, indexState{Name: index.Name})
		}
		if b.state.index(index.Name) != nil {
			b.indexes = append(b.indexes, index)
		}
	}
	if b.state.Count == 0 {
		if b.state.Collations, err = b.layout.collations(); err != nil {
			return nil, err
		}
	}
	b.staged = newStagedRows(op.files, b.layout, pieces, b.state.NextRowID)
	b.result.Staged = b.staged.count
	if !b.staged.inOrder() {
		m.sort.total += b.staged.count
	}
	m.index.total += b.staged.count * int64(len(b.indexes))
	m.verify.total += b.staged.count
	return b, nil
}

func (b *build) run(ctx context.Context) error {
	start := time.Now()
	if b.staged.count > 0 {
		if err := b.addRows(ctx); err != nil {
			return err
		}
	}
	if b.plan.Mode == Upsert && b.staged.count > 0 {
		b.state.Loads = nil
	}
	if b.plan.Mark != "" && !slices.Contains(b.state.Loads, b.plan.Mark) {
		b.state.Loads = append(slices.Clone(b.state.Loads), b.plan.Mark)
	}
	if b.plan.Mode == Replace {
		b.state.Replacement = b.plan.Mark
	}
	b.result.Table, b.result.Elapsed = b.op.table(b.state), time.Since(start)
	return nil
}

func (b *build) addRows(ctx context.Context) error {
	if err := b.staged.checkNulls(); err != nil {
		return err
	}
	// Most loads have no duplicates, so the first try does not carry what it would take
	// to name or resolve them.
	added, err := b.makeLayer(ctx)
	if errors.Is(err, errClash) {
		if err = b.resolveClashes(ctx); err == nil {
			added, err = b.makeLayer(ctx)
		}
	}
	if err == nil {
		err = b.prove(ctx, added)
	}
	if err != nil {
		return err
	}
	if b.state.Count > 0 {
		if err := b.meetExistingRows(ctx, added); err != nil {
			return err
		}
	}
	if b.stack(added); b.layout.primary == nil {
		b.state.NextRowID += b.staged.count
	}
	b.result.Proof = added.proof
	return nil
}

// stack puts a layer on top of the state.
func (b *build) stack(added *layer) {
	state := b.state
	if replacement := state.Replacement; replacement != "" {
		state.Loads = slices.DeleteFunc(slices.Clone(state.Loads), func(mark string) bool { return mark == replacement })
		state.Replacement = ""
	}
	state.Runs, state.Chain = append(state.Runs, added.stored), added.proof.Chain
	state.Count, state.Digest = state.Count+added.proof.Rows, state.Digest.Add(added.proof.Digest)
	for i, index := range b.indexes {
		if built, entries := state.index(index.Name), added.entries[i]; entries.Rows > 0 {
			built.Runs, built.Entries = append(built.Runs, entries), built.Entries+entries.Rows
		}
	}
}

// makeLayer puts the rows in key order, then reads them back and indexes them side by side.
func (b *build) makeLayer(ctx context.Context) (*layer, error) {
	stored, err := b.writeRows(ctx)
	if err != nil {
		return nil, err
	}
	added := &layer{stored: stored, entries: make([]tree.Stored, len(b.indexes))}
	if added.rows, err = b.op.table(b.state).loadTree(b.layout.rows, []tree.Stored{stored}); err != nil {
		return nil, err
	}
	synced := make(chan struct{})
	defer func() { <-synced }()
	go func() {
		defer close(synced)
		if stored.Bytes >= syncAheadBytes {
			_, _ = b.op.kept.Sync() // an error sticks, and fails the commit
		}
	}()
	workers := b.op.store.workers
	return added, parallel.Each(ctx, workers, 1+len(b.indexes), func(_, task int) (err error) {
		if task > 0 {
			job := indexJob{index: b.indexes[task-1], rows: added.rows, progress: b.meters.index.add}
			added.entries[task-1], err = b.op.writeIndex(ctx, job)
			return err
		}
		options := checksum.Options{Workers: workers, SkipChain: b.state.Count > 0, Progress: b.meters.verify.add}
		added.proof, err = checksum.Sum(ctx, added.rows.Scan(b.layout.columnIDs), options)
		return err
	})
}

func (b *build) writeRows(ctx context.Context) (stored tree.Stored, err error) {
	if b.staged.keepable() {
		return b.staged.run.Save(b.op.kept.Stream())
	}
	shape := b.layout.rows
	rows := b.staged.survivors(shape.IDs)
	if b.staged.inOrder() {
		_, stored, err = b.op.write(ctx, shape, shape.IDs, rows)
		return stored, err
	}
	columns := tree.Positions(shape.IDs, shape.KeyIDs)
	job := sortJob{rows: rows, columns: columns, size: b.staged.run.Raw(), progress: b.meters.sort.add}
	err = b.op.sorted(ctx, job, func(sorted schema.Rows) error {
		_, stored, err = b.op.write(ctx, shape, shape.IDs, distinct(sorted, shape.Key, columns))
		return err
	})
	return stored, err
}

// prove compares the rows read back, and those dropped on purpose, with the rows staged.
func (b *build) prove(ctx context.Context, added *layer) error {
	var dropped checksum.Result
	if b.staged.dropped != nil {
		var err error
		if dropped, err = b.op.store.digest(ctx, b.staged.filter(b.layout.columnIDs, true)); err != nil {
			return err
		}
	}
	b.result.Dropped = dropped.Rows
	rows, digest := b.staged.count-dropped.Rows, b.staged.digest.Sub(dropped.Digest)
	if added.proof.Rows != rows || added.proof.Digest != digest {
		return failure(ErrMismatch, "table %s: %d rows with digest %v were loaded, but %d with digest %v were read back",
			b.layout.table.Name, rows, digest, added.proof.Rows, added.proof.Digest)
	}
	return nil
}

func (s *Store) digest(ctx context.Context, rows schema.Rows) (checksum.Result, error) {
	return checksum.Sum(ctx, rows, checksum.Options{Workers: s.workers, SkipChain: true})
}
