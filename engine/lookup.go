package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/pbxtload/pbxtload/engine/internal/tree"
	"github.com/pbxtload/pbxtload/internal/value"
	"github.com/pbxtload/pbxtload/schema"
)

// Range picks rows by the primary key or an index.
//
// From and To hold values for the key's first columns; an empty one is no bound. A value
// is nil for NULL, a Go integer, float or bool, a time.Time, or its text as a string or
// []byte. Text compares under the column's collation, and NULL comes first.
type Range struct {
	// Index is the name of a secondary index, or "" for the primary key.
	Index    string
	From, To []any
	// The bounds are included unless these are set.
	ExcludeFrom, ExcludeTo bool
	// Columns are the positions of the columns to return; none means all.
	Columns []int
}

// finder is the scratch memory of one lookup at a time.
type finder struct {
	rows   *tree.Reader
	values schema.Batch
	key    []byte
}

// Get replaces the content of into with the row that has the given primary key, if there
// is one. The values are as in Range.
func (t *Table) Get(into *schema.Batch, key ...any) (found bool, err error) {
	if err := t.open(); err != nil {
		return false, err
	}
	primary := t.layout.primary
	if primary == nil || len(key) != len(primary.ids) {
		return false, failure(ErrInvalid, "the primary key of table %s has %d columns, not %d", t.Schema().Name, len(t.Schema().PrimaryKey), len(key))
	}
	f, reused := t.finders.Get().(*finder)
	if !reused {
		f = &finder{rows: t.rows.NewReader(t.state.ColumnIDs, t.cache)}
	}
	defer t.finders.Put(f)
	if err := t.setValues(&f.values, primary, key); err != nil {
		return false, err
	}
	into.Reset(t.layout.rows.Types[:len(t.state.ColumnIDs)])
	f.key = primary.order.Append(f.key[:0], &f.values, 0)
	return f.rows.Get(f.key, into)
}

// Lookup passes to yield the rows whose first columns in an index have the given values.
func (t *Table) Lookup(index string, key []any, yield func(*schema.Batch) error) error {
	return t.Range(Range{Index: index, From: key, To: key}, yield)
}

// Range passes the rows in a range to yield, in the order of its index: for a prefix
// index that is by prefix, though whole values decide which rows are in the range. A
// batch is lent: yield must not change it or keep it.
func (t *Table) Range(r Range, yield func(*schema.Batch) error) error {
	if err := t.open(); err != nil {
		return err
	}
	ids, err := t.idsOf(r.Columns)
	if err != nil {
		return err
	}
	if r.Index != "" && r.Index != PrimaryIndex {
		index := t.layout.index(r.Index)
		if index == nil {
			return failure(ErrInvalid, "table %s has no index %q", t.Schema().Name, r.Index)
		}
		return t.rangeByIndex(index, &r, ids, yield)
	}
	if t.layout.primary == nil {
		return failure(ErrInvalid, "table %s has no primary key", t.Schema().Name)
	}
	keys, _, err := t.bounds(t.layout.primary, &r)
	if err != nil {
		return err
	}
	return t.readRange(t.rows, ids, keys, yield)
}

// span is the keys from lo up to hi, where nil is no bound.
type span struct {
	lo, hi []byte
	empty  bool
}

func (s span) holds(key []byte) bool {
	return !s.empty && bytes.Compare(s.lo, key) <= 0 && (s.hi == nil || bytes.Compare(key, s.hi) < 0)
}

// bounds returns a range as keys of whole values, and as the keys of entries that may
// match, which differ if the index holds prefixes.
func (t *Table) bounds(key *keyLayout, r *Range) (exact, entries span, err error) {
	from, err := t.bound(key, r.From)
	if err != nil {
		return exact, entries, err
	}
	to, err := t.bound(key, r.To)
	if err != nil {
		return exact, entries, err
	}
	exact = span{lo: from.whole, hi: tree.Successor(to.whole)}
	if r.ExcludeFrom && len(r.From) > 0 {
		exact.lo = tree.Successor(from.whole)
		exact.empty = exact.lo == nil
	}
	if r.ExcludeTo && len(r.To) > 0 {
		exact.hi = to.whole
	}
	if !slices.ContainsFunc(key.Parts, hasPrefix) {
		return exact, exact, nil
	}
	return exact, span{lo: from.cut, hi: tree.Successor(to.cut)}, nil
}

// bound is the key of some leading values: whole, and as far as the first prefix.
type bound struct{ whole, cut []byte }

func (t *Table) bound(key *keyLayout, values []any) (b bound, err error) {
	if len(values) == 0 {
		return b, nil
	} else if len(values) > len(key.ids) {
		return b, failure(ErrInvalid, "key %q of table %s has only %d columns", key.Name, t.Schema().Name, len(key.ids))
	}
	var batch schema.Batch
	if err := t.setValues(&batch, key, values); err != nil {
		return b, err
	}
	encode := func(batch *schema.Batch, n int) ([]byte, error) {
		order, err := tree.LeadingKey(key.types[:n], n)
		if err != nil {
			return nil, err
		}
		return order.Append(nil, batch, 0), nil
	}
	b.whole, err = encode(&batch, len(values))
	b.cut = b.whole
	if first := slices.IndexFunc(key.Parts[:len(values)], hasPrefix); first >= 0 && err == nil {
		b.cut, err = encode(new(cutter).cut(key, &batch), first+1)
	}
	return b, err
}

func (t *Table) readRange(from *tree.Tree, ids []int, keys span, yield func(*schema.Batch) error) error {
	if keys.empty {
		return nil
	}
	reader, cuts := from.NewReader(ids, t.cache), from.Cuts(keys.lo, keys.hi)
	for i := 1; i < len(cuts); i++ {
		batch, err := reader.Between(cuts[i-1], cuts[i])
		if err == nil && batch.Len() > 0 {
			err = yield(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) rangeByIndex(index *indexLayout, r *Range, ids []int, yield func(*schema.Batch) error) error {
	entries, err := t.indexTree(index)
	if err != nil {
		return err
	}
	exact, candidates, err := t.bounds(index.keyLayout, r)
	if err != nil {
		return err
	}
	wanted, recheck := len(ids), slices.ContainsFunc(index.Parts, hasPrefix)
	if covered := tree.Positions(index.sources, ids); !recheck && !slices.Contains(covered, -1) {
		return t.readRange(entries, covered, candidates, yield)
	}
	if recheck {
		ids = slices.Concat(ids, index.ids)
	}
	rows, found := t.rows.NewReader(ids, t.cache), schema.NewBatch(t.layout.rows.TypesOf(ids))
	result, parts := &schema.Batch{Columns: found.Columns[:wanted]}, &schema.Batch{Columns: found.Columns[wanted:]}
	var key []byte
	return t.readRange(entries, index.rowKey, candidates, func(rowKeys *schema.Batch) error {
		for row := range rowKeys.Len() {
			key = t.layout.rows.Key.Append(key[:0], rowKeys, row)
			if ok, err := rows.Get(key, found); err != nil {
				return err
			} else if !ok {
				return failure(ErrDamaged, "%v: index %q of table %s names a row that is not there", ErrDamaged, index.Name, t.Schema().Name)
			}
			if last := found.Len() - 1; recheck && !exact.holds(index.order.Append(key[:0], parts, last)) {
				found.Truncate(last)
			}
			if found.Len() > 0 && (row+1 == rowKeys.Len() || found.Size() >= fullBatchBytes) {
				if err := yield(result); err != nil {
					return err
				}
				found.Truncate(0)
			}
		}
		return nil
	})
}

// setValues makes batch one row of values for a key's first columns.
func (t *Table) setValues(batch *schema.Batch, key *keyLayout, values []any) error {
	batch.Reset(key.types[:len(values)])
	for i, given := range values {
		if err := appendValue(&batch.Columns[i], &key.types[i], given); err != nil {
			return failure(ErrInvalid, "%v is no value for column %q: %v", given, t.Schema().Columns[key.Parts[i].Column].Name, err)
		}
	}
	return nil
}

// appendValue is lenient about size: a bound may lie beyond what the column can hold.
func appendValue(v *schema.Vector, t *schema.Type, given any) error {
	var text []byte
	switch given := given.(type) {
	case nil:
		v.AppendNull()
		return nil
	case int:
		return appendInteger(v, t, int64(given))
	case int64:
		return appendInteger(v, t, given)
	case []byte:
		text = given
	case string:
		text = []byte(given)
	case time.Time:
		text = given.UTC().AppendFormat(nil, "2006-01-02 15:04:05.999999999")
	case int8, int16, int32, uint, uint8, uint16, uint32, uint64, float32, float64, bool:
		text = fmt.Append(nil, given)
	default:
		return fmt.Errorf("unsupported Go type %T", given)
	}
	if t.IsText() || t.Kind == schema.VarBinary || t.Kind == schema.Blob {
		v.AppendBytes(text)
		return nil
	}
	parser, err := value.NewParser(t, value.Rules{})
	if err != nil {
		return err
	}
	if problem := parser.Text(v, text); problem != nil {
		return problem
	}
	return nil
}

func appendInteger(v *schema.Vector, t *schema.Type, n int64) error {
	if (t.IsInteger() || t.Kind == schema.Bit) && (n >= 0 || t.IsInteger() && !t.Unsigned) {
		v.AppendInt(n)
		return nil
	}
	return appendValue(v, t, strconv.FormatInt(n, 10))
}
