package parquet

import (
	"errors"
	"sync"

	"github.com/pbxtload/pbxtload/formats/internal/columnar"
	"github.com/pbxtload/pbxtload/schema"
)

// stepEntries is how many entries are decoded at once where the caller does not say.
const stepEntries = 1024

var errLevels = errors.New("the levels that place values in rows are damaged")

var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

// leafReader steps through the pages of a span.
type leafReader struct {
	span
	converter *columnar.Converter // nil within nested columns

	// Of the current page.
	sections
	decoder   decoder
	left      int // entries
	usualSize int // of a decoded value: the greatest, where values can repeat for free

	buffer  *[]byte
	lookups lookups
	raw     schema.Vector
}

// ready returns how many entries can be read at once, which is 0 after the last page.
func (r *leafReader) ready(most int) (int, error) {
	if r.left == 0 && len(r.pages) > 0 {
		if err := r.openPage(r.pages[0]); err != nil {
			return 0, err
		}
		r.pages = r.pages[1:]
	}
	return min(most, r.left, columnar.StepBytes/(r.usualSize+1)+1), nil
}

func (r *leafReader) openPage(p *page) (err error) {
	if r.buffer == nil {
		r.buffer, _ = pageBuffers.Get().(*[]byte)
	}
	if r.sections, err = p.open(r.leaf, r.buffer); err != nil {
		return err
	}
	r.left, r.usualSize = p.entries, len(r.values)/p.entries
	if p.encoding != plainDictionary && p.encoding != runLengthDictionary {
		r.decoder, err = newDecoder(r.leaf, p.encoding, r.values)
		if arrays, ok := r.decoder.(*deltaArrays); ok && err == nil {
			r.usualSize += arrays.longestPrefix
		}
		return err
	}
	if r.dictionary == nil {
		return errLookup
	}
	if err := r.dictionary.load(r.leaf, r.converter); err != nil {
		return err
	}
	r.decoder, r.usualSize = &r.lookups, r.dictionary.longest
	return r.lookups.reset(r.dictionary, r.values)
}

// readDefinitions reads levels, and returns how many of them stand for values.
func (r *leafReader) readDefinitions(levels []uint32) (int, error) {
	if r.leaf.definition == 0 {
		clear(levels)
		return len(levels), nil
	}
	if err := r.definitions.read(levels); err != nil {
		return 0, err
	}
	values, full, highest := 0, r.leaf.definition, uint32(0)
	for _, level := range levels {
		if level == full {
			values++
		}
		highest = max(highest, level)
	}
	if highest > full {
		return 0, errLevels
	}
	return values, nil
}

// readRaw replaces the raw vector's content by the next values.
func (r *leafReader) readRaw(values int) error {
	r.raw.Reset(r.leaf.inWords())
	if err := r.decoder.read(&r.raw, values); err != nil {
		return err
	}
	if r.leaf.logical.Kind == columnar.Decimal && r.leaf.logical.InBytes {
		for i := range values {
			if len(r.raw.Bytes(i)) > columnar.MaxPrecision { // printing takes quadratic time
				return errors.New("a decimal has far more digits than its type")
			}
		}
	}
	return nil
}

// flatReader reads a column that is neither nested nor repeated.
type flatReader struct {
	leafReader
	presence []uint32
}

func newFlatReader(s span, c *columnar.Converter) (*flatReader, error) {
	r := &flatReader{leafReader: leafReader{span: s, converter: c}}
	for left := int(s.skip); left > 0; {
		rows, err := r.Ready(min(left, stepEntries))
		if err == nil {
			err = r.skipRows(rows)
		}
		if err != nil {
			return nil, err
		}
		left -= rows
	}
	return r, nil
}

func (r *flatReader) Ready(most int) (int, error) {
	rows, err := r.ready(most)
	if rows == 0 && err == nil {
		err = errShortPage
	}
	return rows, err
}

// advance moves past the levels of some rows. Presence is nil if none is NULL.
func (r *flatReader) advance(rows int) (values int, presence []uint32, err error) {
	r.left -= rows
	if r.leaf.definition == 0 || r.definitions.skipRepeats(rows, 1) {
		return rows, nil, nil
	}
	r.presence = resize(r.presence, rows)
	if values, err = r.readDefinitions(r.presence); values == rows {
		return rows, nil, err
	}
	return values, r.presence, err
}

func (r *flatReader) skipRows(rows int) error {
	values, _, err := r.advance(rows)
	if err != nil {
		return err
	}
	if fast, ok := r.decoder.(skipper); ok {
		return fast.skip(values)
	}
	return r.readRaw(values)
}

func (r *flatReader) Read(dst *schema.Vector, rows int) error {
	values, presence, err := r.advance(rows)
	if err != nil {
		return err
	}
	start := dst.Len()
	if r.decoder == &r.lookups && r.dictionary.converted {
		err = r.lookups.read(dst, values)
	} else if err = r.readRaw(values); err == nil {
		err = r.converter.Append(dst, &r.raw)
	}
	if r.left == 0 {
		pageBuffers.Put(r.buffer)
		r.buffer = nil
	}
	return columnar.Spread(dst, start, presence, err)
}
