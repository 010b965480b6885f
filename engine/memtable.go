package engine

import (
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/pbxtload/pbxtload/engine/internal/skiplist"
	"github.com/pbxtload/pbxtload/schema"
)

// memtable holds the commits of one log until they are flushed.
type memtable struct {
	tables sync.Map // of *liveTable to *overlay
	// last is the sequence number of its latest commit.
	last atomic.Int64

	// These change only under DB.committing.
	records [][]byte
	size    int64
	// nextLog is the log after its own, once it is full.
	nextLog int64
}

func (m *memtable) overlay(table *liveTable) *overlay {
	if o, ok := m.tables.Load(table); ok {
		return o.(*overlay)
	}
	return nil
}

// liveTable is one life of a table's definition. Any change from outside transactions
// starts another, and transactions that wrote to the old one cannot commit.
type liveTable struct {
	name          schema.Name
	encodedName   []byte
	nextRowID     atomic.Int64
	autoIncrement atomic.Uint64
	// autoColumn is -1 if no column is auto-increment.
	autoColumn int
}

func newLiveTable(state *tableState) *liveTable {
	name := state.Schema.Name
	t := &liveTable{name: name, encodedName: encodeName(name), autoColumn: autoIncrementColumn(state.Schema)}
	t.nextRowID.Store(state.NextRowID)
	t.autoIncrement.Store(max(state.Schema.AutoIncrement, 1))
	return t
}

func autoIncrementColumn(table *schema.Table) int {
	return slices.IndexFunc(table.Columns, func(c schema.Column) bool { return c.AutoIncrement && c.Type.IsInteger() })
}

// numberAfter returns the least auto-increment number that a value leaves free.
func numberAfter(t *schema.Type, word int64) uint64 {
	if word < 0 && !t.Unsigned {
		return 0
	}
	return min(uint64(word), math.MaxUint64-1) + 1
}

// rowVersion is a row as one write left it.
type rowVersion struct {
	// seq is the commit's sequence number or, before the commit, the write's own number.
	seq     int64
	key     []byte
	data    []byte
	deleted bool
	// entries has the row's key in each index: that of its parts, then its own.
	entries [][]byte
	older   *rowVersion
}

// at returns the newest version up to seq in the chain that starts at v, or nil.
func (v *rowVersion) at(seq int64) *rowVersion {
	for v != nil && v.seq > seq {
		v = v.older
	}
	return v
}

// overlay is row versions that lie over a table's runs. Index entries are never removed:
// one counts only while the visible version of its row has it.
type overlay struct {
	rows    *skiplist.List[rowVersion]
	indexes []*skiplist.List[rowVersion]

	mu     sync.RWMutex
	growth []growth
}

// growth is how many rows the versions up to seq add in all.
type growth struct{ seq, rows int64 }

func newOverlay(indexes int) *overlay {
	o := &overlay{rows: skiplist.New[rowVersion]()}
	for range indexes {
		o.indexes = append(o.indexes, skiplist.New[rowVersion]())
	}
	return o
}

// put is for one goroutine at a time. Added is 1 for a new row and -1 for a deleted one.
func (o *overlay) put(v *rowVersion, added int64) {
	for i, entry := range v.entries {
		o.indexes[i].Put(entry).Value.Store(v)
	}
	node := o.rows.Put(v.key)
	v.older = node.Value.Load()
	node.Value.Store(v)
	if added == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if n := len(o.growth); n == 0 {
		o.growth = append(o.growth, growth{v.seq, added})
	} else if last := &o.growth[n-1]; last.seq == v.seq {
		last.rows += added
	} else {
		o.growth = append(o.growth, growth{v.seq, last.rows + added})
	}
}

// undo takes back the latest put of an overlay that only its own transaction sees.
func (o *overlay) undo(v *rowVersion) {
	o.rows.Put(v.key).Value.Store(v.older)
	if n := len(o.growth); n > 0 && o.growth[n-1].seq == v.seq {
		o.growth = o.growth[:n-1]
	}
}

func (o *overlay) addedBy(seq int64) int64 {
	o.mu.RLock()
	defer o.mu.RUnlock()
	if n := sort.Search(len(o.growth), func(i int) bool { return o.growth[i].seq > seq }); n > 0 {
		return o.growth[n-1].rows
	}
	return 0
}
