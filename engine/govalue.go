package engine

import (
	"fmt"
	"time"

	"github.com/pbxtload/pbxtload/internal/value"
	"github.com/pbxtload/pbxtload/schema"
)

// Row returns a batch of one row, for Insert, Update and Delete. There is a value for each
// column, as in Range; one that the column cannot hold exactly is an error.
func (t *TxTable) Row(values ...any) (*schema.Batch, error) {
	columns := t.Schema().Columns
	if len(values) != len(columns) {
		return nil, failure(ErrInvalid, "table %s has %d columns, not %d", t.live.name, len(columns), len(values))
	}
	row := schema.NewBatch(t.stored.layout.rows.Types[:len(columns)])
	for i, given := range values {
		if err := appendValue(&row.Columns[i], &columns[i].Type, given); err != nil {
			return nil, failure(ErrRefused, "%v is no value for column %q: %v", given, columns[i].Name, err)
		}
	}
	return row, nil
}

// setValues makes batch one row of values for a key's first columns.
func (t *Table) setValues(batch *schema.Batch, key *keyLayout, values []any) error {
	batch.Reset(key.types[:len(values)])
	for i, given := range values {
		if err := appendBound(&batch.Columns[i], &key.types[i], given); err != nil {
			return failure(ErrInvalid, "%v is no value for column %q: %v", given, t.Schema().Columns[key.Parts[i].Column].Name, err)
		}
	}
	return nil
}

// appendBound is lenient about size: a bound may lie beyond what the column can hold.
func appendBound(v *schema.Vector, t *schema.Type, given any) error {
	if n, ok := given.(int); ok {
		given = int64(n)
	}
	isString := t.IsText() || t.Kind == schema.VarBinary || t.Kind == schema.Blob
	switch given := given.(type) {
	case int64:
		if t.IsInteger() && (given >= 0 || !t.Unsigned) || t.Kind == schema.Bit && given >= 0 {
			v.AppendInt(given)
			return nil
		}
	case Word:
		if t.InWords() {
			v.AppendInt(int64(given))
			return nil
		}
	case string:
		if isString {
			v.AppendBytes([]byte(given))
			return nil
		}
	case []byte:
		if isString {
			v.AppendBytes(given)
			return nil
		}
	}
	return appendValue(v, t, given)
}

// Word is a value of a key as a Vector holds it in Ints, for Get and Range.
type Word int64

func appendValue(v *schema.Vector, t *schema.Type, given any) error {
	var text []byte
	switch given := given.(type) {
	case nil:
		v.AppendNull()
		return nil
	case []byte:
		text = given
	case string:
		text = []byte(given)
	case time.Time:
		text = given.UTC().AppendFormat(nil, "2006-01-02 15:04:05.999999999")
	case int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64, float32, float64, bool:
		text = fmt.Append(nil, given)
	default:
		return fmt.Errorf("unsupported Go type %T", given)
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
