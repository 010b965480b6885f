package engine

import (
	"bytes"
	"slices"

	"github.com/pbxtload/pbxtload/engine/internal/skiplist"
	"github.com/pbxtload/pbxtload/engine/internal/tree"
	"github.com/pbxtload/pbxtload/schema"
)

// reading is a table's runs and the overlays on them, newest first.
type reading struct {
	stored *Table
	layers []overlayAt
}

// overlayAt is the versions of an overlay up to seq.
type overlayAt struct {
	*overlay
	seq int64
}

// version returns the visible version of a row, or nil if the runs decide.
func (r reading) version(key []byte) *rowVersion {
	for _, layer := range r.layers {
		if v := layer.rows.Get(key).at(layer.seq); v != nil {
			return v
		}
	}
	return nil
}

func (r reading) exists(key []byte) (bool, error) {
	if v := r.version(key); v != nil {
		return !v.deleted, nil
	}
	return r.stored.has(key)
}

// overlayCursor walks the visible versions of the overlays in the order of a key.
type overlayCursor struct {
	reading
	// index is a position in the layout's indexes, or -1 for the rows themselves.
	index int
	hi    []byte
	nodes []*skiplist.Node[rowVersion]
	// key and current are where it stands; current is nil at the end.
	key     []byte
	current *rowVersion
}

func (r reading) cursor(plan rangePlan) *overlayCursor {
	c := &overlayCursor{reading: r, index: slices.Index(r.stored.layout.indexes, plan.index), hi: plan.entries.hi}
	for _, layer := range r.layers {
		list := layer.rows
		if c.index >= 0 {
			list = layer.indexes[c.index]
		}
		c.nodes = append(c.nodes, list.Seek(plan.entries.lo))
	}
	c.advance()
	return c
}

func (c *overlayCursor) advance() {
	for c.current = nil; c.current == nil; {
		var least *skiplist.Node[rowVersion]
		for _, node := range c.nodes {
			if node != nil && (least == nil || bytes.Compare(node.Key, least.Key) < 0) {
				least = node
			}
		}
		if least == nil || c.hi != nil && bytes.Compare(least.Key, c.hi) >= 0 {
			return
		}
		c.key = least.Key
		for i, node := range c.nodes {
			if node != nil && bytes.Equal(node.Key, c.key) {
				if c.nodes[i] = node.Next(); c.current == nil {
					c.current = c.visible(node, c.layers[i].seq)
				}
			}
		}
	}
}

func (c *overlayCursor) visible(node *skiplist.Node[rowVersion], seq int64) *rowVersion {
	some := node.Value.Load()
	if c.index < 0 || some == nil {
		return some.at(seq)
	}
	if v := c.version(some.key); v != nil && !v.deleted && bytes.Equal(v.entries[c.index], node.Key) {
		return v
	}
	return nil
}

// run is as Table.runRange, with the overlays merged in.
func (r reading) run(plan rangePlan, ids []int, yield func(*schema.Batch) error) error {
	if plan.entries.empty {
		return nil
	}
	cursor := r.cursor(plan)
	// A version outside an index's range can still hide a stored row inside it.
	if len(r.layers) == 0 || plan.index == nil && cursor.current == nil {
		return r.stored.runRange(plan, ids, yield)
	}
	shape := r.stored.layout.rows
	m := &overlayMerge{
		overlayCursor: cursor, plan: plan, shape: shape, yield: yield,
		positions: tree.Positions(shape.IDs, ids), out: schema.NewBatch(shape.TypesOf(ids)),
	}
	needed := slices.Concat(ids, shape.KeyIDs)
	if plan.index != nil {
		needed, m.partPositions = append(needed, plan.index.ids...), tree.Positions(shape.IDs, plan.index.ids)
	}
	if err := r.stored.runRange(plan, needed, m.merge); err != nil {
		return err
	}
	if err := m.takeVersionsBefore(nil); err != nil {
		return err
	}
	return m.flush()
}

// overlayMerge interleaves versions with batches of stored rows, which hold the wanted
// columns, then the row's key, then the parts of the index.
type overlayMerge struct {
	*overlayCursor
	plan                     rangePlan
	shape                    *tree.Shape
	positions, partPositions []int
	out                      *schema.Batch
	yield                    func(*schema.Batch) error

	decoded, view schema.Batch
	cutter        cutter
	sortKey       []byte
	exactKey      []byte
}

func (m *overlayMerge) merge(batch *schema.Batch) error {
	keysEnd := len(m.positions) + len(m.shape.KeyIDs)
	keys, parts := &schema.Batch{Columns: batch.Columns[len(m.positions):keysEnd]}, &schema.Batch{Columns: batch.Columns[keysEnd:]}
	if m.plan.index != nil {
		parts = m.cutter.cut(m.plan.index.keyLayout, parts)
	}
	kept := 0 // the first stored row that is neither copied nor left out yet
	for row := 0; row < batch.Len() && (m.current != nil || m.plan.index != nil); row++ {
		if m.sortKey = m.sortKey[:0]; m.plan.index != nil {
			m.sortKey = m.plan.index.order.Append(m.sortKey, parts, row)
		}
		start := len(m.sortKey)
		m.sortKey = m.shape.Key.Append(m.sortKey, keys, row)
		if m.current != nil && bytes.Compare(m.key, m.sortKey) < 0 {
			m.out.AppendRange(batch, kept, row)
			if err := m.takeVersionsBefore(m.sortKey); err != nil {
				return err
			}
			kept = row
		}
		if m.current != nil && bytes.Equal(m.key, m.sortKey) || m.plan.index != nil && m.version(m.sortKey[start:]) != nil {
			m.out.AppendRange(batch, kept, row)
			kept = row + 1
		}
	}
	m.out.AppendRange(batch, kept, batch.Len())
	return m.flush()
}

// takeVersionsBefore adds the versions before a key, or all that are left for nil.
func (m *overlayMerge) takeVersionsBefore(key []byte) error {
	const batchRows = 1024 // a caller that wants only the first rows should not wait for all
	for ; m.current != nil && (key == nil || bytes.Compare(m.key, key) < 0); m.advance() {
		if m.current.deleted {
			continue
		}
		m.decoded.Reset(m.shape.Types)
		decodeRow(m.decoded.Columns, m.current.data)
		if index := m.plan.index; index != nil && slices.ContainsFunc(index.Parts, hasPrefix) {
			m.exactKey = index.order.Append(m.exactKey[:0], tree.View(&m.view, &m.decoded, m.partPositions), 0)
			if !m.plan.exact.holds(m.exactKey) {
				continue
			}
		}
		if m.out.AppendRange(tree.View(&m.view, &m.decoded, m.positions), 0, 1); m.out.Len() >= batchRows {
			if err := m.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *overlayMerge) flush() error {
	if m.out.Len() == 0 {
		return nil
	}
	defer m.out.Truncate(0)
	return m.yield(m.out)
}
