package infer

import (
	"encoding/binary"

	"github.com/pbxtload/pbxtload/schema"
)

// Column is an inferred type and the spelling of its values.
type Column struct {
	Type     schema.Type
	Spelling Spelling
	// empty is set if there was no value to infer from.
	empty bool
}

// Fits reports whether a further value can be stored with nothing lost. If not, or if
// the type's parser then refuses it, the type must be inferred again from all values.
func (c *Column) Fits(text []byte) bool {
	if c.Type.IsText() {
		return int64(len(text)) <= c.Type.Length && (!c.empty || Classify(text, c.Spelling.Layout) == Text)
	}
	found := shapeOf(text, c.Spelling.Layout)
	form := found.class & c.Spelling.Takes()
	if form == c.Spelling.threeDecimals() {
		found.digits, found.scale = found.digits-groupDigits, groupDigits
	}
	switch c.Type.Kind {
	case schema.Date:
		return form&Dates != 0 && found.class&hasClock == 0
	case schema.DateTime:
		return form&Dates != 0 && found.scale <= c.Type.Scale
	case schema.Time:
		return form == Time && found.scale <= c.Type.Scale
	case schema.Double:
		return form&Numbers != 0 && found.class&overDouble == 0
	default:
		return form&Numbers != 0 && found.class&hasExponent == 0 && found.scale <= c.Type.Scale
	}
}

// FitFields returns how many leading values fit. Value i is data[starts[i]:ends[i]],
// or NULL if starts[i] > ends[i]. The usual spellings take a short cut.
func (c *Column) FitFields(data []byte, starts, ends []uint32) int {
	if c.Type.Kind == schema.Text && !c.empty {
		return len(starts)
	}
	kind, scale := c.Type.Kind, c.Type.Scale
	if c.Spelling.Layout != nil || c.Spelling.DecimalComma {
		kind = 0
	}
	ends = ends[:len(starts)]
	for i, start := range starts {
		if start > ends[i] {
			continue
		}
		text, usual := data[start:ends[i]], false
		switch kind {
		case schema.BigInt:
			usual = isPlainInteger(text)
		case schema.Decimal:
			point := len(text) - scale - 1
			usual = point > 0 && text[point] == '.' && isPlainInteger(text[:point]) && allDigits(text[point+1:]) && scale > 0
		case schema.Date:
			usual = len(text) == dateBytes && isPlainDate(text)
		case schema.DateTime:
			usual = len(text) == dateBytes+1+clockBytes && isPlainDate(text) && text[dateBytes] == ' ' &&
				matches(text[dateBytes+1:], clockPattern)
		}
		if !usual && !c.Fits(text) {
			return i
		}
	}
	return len(starts)
}

// Patterns of eight bytes, with 0 for any digit.
const (
	digitsPattern = 0x3030303030303030
	datePattern   = 0x2d30302d30303030 // 0000-00-
	clockPattern  = 0x30303a30303a3030 // 00:00:00
)

func isPlainDate(text []byte) bool {
	return matches(text, datePattern) && isDigit(text[8]) && isDigit(text[9])
}

func matches(text []byte, pattern uint64) bool {
	fixed := (pattern & 0x0808080808080808 >> 3) * 0xff // both - and : have the bit 8
	difference := binary.LittleEndian.Uint64(text) ^ pattern
	return difference&fixed|nonDigits(difference) == 0
}

// nonDigits is not 0 if any byte is above 9.
func nonDigits(word uint64) uint64 { return (word + 0x7676767676767676 | word) & 0x8080808080808080 }

func isPlainInteger(text []byte) bool {
	return len(text) > 0 && (text[0] != '0' || len(text) == 1) && allDigits(text)
}

func allDigits(text []byte) bool {
	if len(text) > 8 || cap(text) < 8 {
		return digitsAt(text, 0) == len(text)
	}
	// The bytes past the end are shifted out.
	word := binary.LittleEndian.Uint64(text[:8]) ^ digitsPattern
	return nonDigits(word<<(64-8*uint(len(text)))) == 0
}
