package csv

import (
	"bytes"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/internal/infer"
	"github.com/pbxtload/pbxtload/schema"
)

// truthWords has the words for 0, and then those for 1.
var truthWords = [2][]string{{"false", "f", "no"}, {"true", "t", "yes"}}

func (c *converter) respellAll(f *field) {
	for i := range c.rows {
		if !c.isNull(i) {
			c.respell(f, i)
		}
	}
}

// respell rewrites value i as MySQL spells it, and reports whether it did anything.
// A value that could mean two things spoils its row.
func (c *converter) respell(f *field, i int) bool {
	text := bytes.TrimSpace(c.value(i))
	if holdsEmpty(&f.Type) || !f.Type.InWords() && !f.Type.IsNumber() && !hasDates(&f.Type) {
		return false
	}
	extended, form := c.values, infer.Text
	if f.Type.IsNumber() {
		extended, form = f.Spelling.AppendNumber(c.values, text)
	} else if hasDates(&f.Type) {
		extended, form = f.Spelling.AppendDate(c.values, text)
	}
	if form == infer.Text {
		extended = appendOther(c.values, text, &f.Type)
	}
	c.setValue(i, extended)
	if form != infer.Text && form&f.Spelling.Takes()&^f.doubtful == 0 {
		c.checkUnexpected(f, i, form)
	}
	return true
}

// appendOther appends text as it is, or a truth value as its number.
func appendOther(dst, text []byte, t *schema.Type) []byte {
	if t.Kind != schema.TinyInt && (t.Kind != schema.Bit || t.Length > 1) {
		return append(dst, text...)
	}
	for number, words := range truthWords {
		for _, word := range words {
			if !bytes.EqualFold(text, []byte(word)) {
				continue
			}
			if t.Kind == schema.Bit {
				return append(dst, byte(number))
			}
			return append(dst, '0'+byte(number))
		}
	}
	return append(dst, text...)
}

// checkUnexpected judges a value whose form the field's spelling did not foresee.
func (c *converter) checkUnexpected(f *field, i int, form infer.Class) {
	settled := f.Spelling.Order != 0 && form&infer.Dates != 0 || c.markGiven && form&infer.Numbers != 0
	switch {
	case c.provisional && !settled:
		c.spoil(i, nil, formats.ErrMisfit)
	case form&eitherMark != 0:
		c.refuse(f, i, markDoubt, markHint)
	case form == infer.EitherOrder:
		c.refuse(f, i, "the day or the month may come first", orderHint)
	case settled && form&infer.Dates != 0:
		c.refuse(f, i, "day and month are the other way round in this file", "see --date-format")
	}
}
