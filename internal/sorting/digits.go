package sorting

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pbxtload/pbxtload/schema"
)

// wordDigits is the digits of consecutive fields of words: one for each value, and
// before it one for being NULL, if the column has any.
type wordDigits struct {
	digits []wordDigit
}

type wordDigit struct {
	*field
	vector  *schema.Vector
	ofNulls bool
}

func (w *wordDigits) reset(fields []field, b *schema.Batch) {
	w.digits = w.digits[:0]
	for i := range fields {
		v := &b.Columns[fields[i].position]
		if v.HasNulls() {
			w.digits = append(w.digits, wordDigit{&fields[i], v, true})
		}
		w.digits = append(w.digits, wordDigit{&fields[i], v, false})
	}
}

func (d *wordDigit) of(row uint32) uint64 {
	if d.ofNulls {
		return d.nullRank(d.vector, int(row))
	}
	return d.rank(d.vector.Ints[row])
}

func (w *wordDigits) prepare([]uint32) {}

func (w *wordDigits) ended(_ uint32, digit int) bool { return digit >= len(w.digits) }

func (w *wordDigits) load(dst []uint64, rows []uint32, digit int) (low, high uint64) {
	d := &w.digits[digit]
	dst, low = dst[:len(rows)], math.MaxUint64
	if d.ofNulls || d.infinity != 0 {
		for i, row := range rows {
			word := d.of(row)
			dst[i], low, high = word, min(low, word), max(high, word)
		}
		return low, high
	}
	ints, flip := d.vector.Ints, d.rank(0)
	for i, row := range rows {
		word := uint64(ints[row]) ^ flip
		dst[i], low, high = word, min(low, word), max(high, word)
	}
	return low, high
}

func (w *wordDigits) compare(a, b uint32, digit int) int {
	for ; digit < len(w.digits); digit++ {
		if x, y := w.digits[digit].of(a), w.digits[digit].of(b); x != y {
			return cmp.Compare(x, y)
		}
	}
	return 0
}

const digitBytes = 8

// textDigits is the digits of one field of bytes: its key, eight bytes at a time.
// The last digit is filled up with zeros, which is safe as keys are prefix-free.
type textDigits struct {
	field  *field
	vector *schema.Vector
	// tagged says that keys need the byte that sets NULL apart, or need inverting.
	tagged bool
	keys   []byte
	spans  []keySpan // by row
}

type keySpan struct{ start, end int }

func (t *textDigits) reset(f *field, b *schema.Batch) {
	t.field, t.vector = f, &b.Columns[f.position]
	t.tagged = f.invert != 0 || t.vector.HasNulls()
	t.spans = resize(t.spans, t.vector.Len())
}

func (t *textDigits) prepare(rows []uint32) {
	keys := t.keys[:0]
	if len(rows) == len(t.spans) {
		keys = resize(keys, len(t.vector.Data)+2*len(rows))[:0]
	}
	var previous []byte
	for i, row := range rows {
		value := t.vector.Bytes(int(row))
		if i > 0 && len(value) > 0 && bytes.Equal(value, previous) { // as is common in sorted runs
			t.spans[row] = t.spans[rows[i-1]]
			continue
		}
		start := len(keys)
		previous = value
		if t.tagged {
			keys = t.field.append(keys, t.vector, int(row))
		} else {
			keys = t.field.appendKey(keys, value)
		}
		t.spans[row] = keySpan{start, len(keys)}
	}
	t.keys = slices.Grow(keys, digitBytes) // load reads whole words
}

func (t *textDigits) ended(row uint32, digit int) bool {
	return t.spans[row].start+digit*digitBytes >= t.spans[row].end
}

func (t *textDigits) load(dst []uint64, rows []uint32, digit int) (low, high uint64) {
	dst, low = dst[:len(rows)], math.MaxUint64
	keys, spans := t.keys, t.spans
	for i, row := range rows {
		span := spans[row]
		at := min(span.start+digit*digitBytes, span.end)
		word := binary.BigEndian.Uint64(keys[at:at+digitBytes]) &^ (math.MaxUint64 >> (8 * uint(span.end-at)))
		dst[i], low, high = word, min(low, word), max(high, word)
	}
	return low, high
}

func (t *textDigits) compare(a, b uint32, digit int) int {
	x, y, skip := t.spans[a], t.spans[b], digit*digitBytes
	return bytes.Compare(t.keys[x.start+skip:x.end], t.keys[y.start+skip:y.end])
}
