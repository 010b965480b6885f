// Package columnar is what Parquet and Arrow have in common: their logical types, the
// conversion of their values to and from ours, and the reading of several files as
// one table. The two formats add only their own layout of bytes.
package columnar

import (
	"fmt"

	"github.com/pbxtload/pbxtload/schema"
)

// Kind is a logical type of Parquet or Arrow.
type Kind uint8

// The kinds. Each comment says how a raw vector holds such values.
const (
	Null      Kind = iota // there are none
	Bool                  // word: 0 or 1
	Int                   // word; of an unsigned one up to 32 bits only the low half counts
	Half                  // bytes: a little-endian float16
	Float                 // word: math.Float32bits in the low half
	Double                // word: math.Float64bits
	Decimal               // word, or with InBytes big-endian two's complement; scaled by 10^Scale
	Date                  // word: days since 1970
	Time                  // word: 10^-Scale seconds
	Timestamp             // word: 10^-Scale seconds since 1970, or with InBytes an INT96
	String                // bytes that ought to be UTF-8
	JSON                  // as String; nested columns too
	Binary                // bytes
	UUID                  // 16 bytes
	Interval              // bytes: little-endian uint32 months, days and milliseconds
)

var kindNames = [...]string{
	Null: "null", Bool: "boolean", Int: "int", Half: "float16", Float: "float", Double: "double",
	Decimal: "decimal", Date: "date", Time: "time", Timestamp: "timestamp", String: "string",
	JSON: "JSON or nested", Binary: "binary", UUID: "UUID", Interval: "interval",
}

// Type is the type of a column in a file.
type Type struct {
	Kind             Kind
	Bits             int // of an Int
	Unsigned         bool
	Precision, Scale int
	UTC              bool
	InBytes          bool // of a Decimal or Timestamp
	Width            int  // the bytes in each value, if that is fixed
}

// Field is a column of a file.
type Field struct {
	Name string
	Type Type
	// Required is set, when writing, if no value can be NULL.
	Required bool
}

const (
	// MaxPrecision bounds the digits and the scale of a Decimal.
	MaxPrecision = 1000
	// The most digits that a server's DECIMAL has, in all and after the point.
	sqlPrecision, sqlScale = 65, 38

	wordScale, nanoScale = 6, 9
	binaryCollation      = "utf8mb4_bin"
	defaultCollation     = "utf8mb4_0900_ai_ci"
	// A key on text needs a VARCHAR on a server; these are the usual and the greatest length.
	usualKeyLength, maxKeyLength = 255, 768
)

// String returns the type's name for messages.
func (t Type) String() string {
	switch {
	case t.Kind == Int && t.Unsigned:
		return fmt.Sprintf("uint%d", t.Bits)
	case t.Kind == Int:
		return fmt.Sprintf("int%d", t.Bits)
	case t.Kind == Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	default:
		return kindNames[t.Kind]
	}
}

// InWords reports whether a raw vector holds the values in Ints.
func (t Type) InWords() bool { return t.Kind <= Timestamp && t.Kind != Half && !t.InBytes }

func (t Type) isText() bool  { return t.Kind == String || t.Kind == JSON }
func (t Type) isFloat() bool { return t.Kind >= Half && t.Kind <= Double }
func (t Type) isExact() bool { return t.Kind == Int || t.Kind == Decimal }
func (t Type) isDated() bool { return t.Kind == Date || t.Kind == Timestamp }

// isBytes reports whether the values are strings of bytes, text or not.
func (t Type) isBytes() bool { return t.isText() || t.Kind == Binary }

var (
	integerKinds   = map[int]schema.Kind{8: schema.TinyInt, 16: schema.SmallInt, 32: schema.Int, 64: schema.BigInt}
	signedDigits   = map[int]int{8: 3, 16: 5, 32: 10, 64: 19}
	longBlob       = schema.Type{Kind: schema.Blob, Length: schema.LongLength}
	fixedSQLTypeOf = map[Kind]schema.Type{
		Bool: {Kind: schema.TinyInt, Length: 1}, Half: {Kind: schema.Float}, Float: {Kind: schema.Float},
		Double: {Kind: schema.Double}, Date: {Kind: schema.Date},
		UUID:     {Kind: schema.Char, Length: 36, Collation: "ascii_general_ci"},
		Interval: longText(binaryCollation),
	}
)

func longText(collation string) schema.Type {
	return schema.Type{Kind: schema.Text, Length: schema.LongLength, Collation: collation}
}

// digits returns the most digits of an Int or Decimal, before and after the point.
func (t Type) digits() (whole, fraction int) {
	switch {
	case t.Kind == Decimal:
		return max(t.Precision-t.Scale, 0), max(t.Scale, 0)
	case t.Unsigned && t.Bits == 64:
		return 20, 0
	default:
		return signedDigits[t.Bits], 0
	}
}

// sqlType returns the column type that holds values of this type with those needs.
func (t Type) sqlType(n needs, collation string, inKey bool) schema.Type {
	switch t.Kind {
	case Int:
		return schema.Type{Kind: integerKinds[t.Bits], Unsigned: t.Unsigned}
	case Decimal:
		whole, fraction := t.digits()
		if whole+fraction > sqlPrecision || fraction > sqlScale {
			return longText(binaryCollation)
		}
		return schema.Type{Kind: schema.Decimal, Length: int64(whole + fraction), Scale: fraction}
	case Time:
		return schema.Type{Kind: schema.Time, Scale: n.scale}
	case Timestamp:
		if n.farthest > wordSeconds(n.scale) {
			n.scale = nanoScale // which is held as text
		}
		return schema.Type{Kind: schema.DateTime, Scale: n.scale}
	case Null, String, JSON, Binary:
		return t.bytesType(n, collation, inKey)
	default:
		return fixedSQLTypeOf[t.Kind]
	}
}

func (t Type) bytesType(n needs, collation string, inKey bool) schema.Type {
	if t.Kind == JSON {
		collation = binaryCollation
	}
	binary, short := t.Kind == Binary || n.notUTF8, inKey && n.longest <= maxKeyLength
	length := int64(usualKeyLength)
	if n.longest > usualKeyLength {
		length = maxKeyLength
	}
	switch {
	case binary && t.Width > 0 && t.Width <= int(schema.TinyLength):
		return schema.Type{Kind: schema.Binary, Length: int64(t.Width)}
	case binary && short:
		return schema.Type{Kind: schema.VarBinary, Length: length}
	case binary:
		return longBlob
	case short:
		return schema.Type{Kind: schema.VarChar, Length: length, Collation: collation}
	default:
		return longText(collation)
	}
}

// widen returns a type for the values of both, if there is one that changes none.
// Between int64 and double, conversion checks that value by value.
func widen(a, b Type) (Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a == b || a.Kind == Null:
		return b, true
	case b.Kind == Int && a.Kind == Int && widerBits(a, b) <= 64:
		return Type{Kind: Int, Bits: widerBits(a, b), Unsigned: a.Unsigned && b.Unsigned}, true
	case a.isExact() && b.isExact():
		wholeA, fractionA := a.digits()
		wholeB, fractionB := b.digits()
		fraction := max(fractionA, fractionB)
		return Type{Kind: Decimal, Precision: max(wholeA, wholeB) + fraction, Scale: fraction}, true
	case a.Kind == Int && b.isFloat():
		return Type{Kind: Double}, true
	case a.isFloat() && b.isFloat(), a.isDated() && b.isDated(), a.Kind == Time && b.Kind == Time:
		return Type{Kind: b.Kind, Scale: max(a.Scale, b.Scale)}, true
	case a.isBytes() && b.isBytes():
		return Type{Kind: b.Kind}, true
	default:
		return Type{}, false
	}
}

// widerBits returns the size of the least integer that holds both.
func widerBits(a, b Type) int {
	switch {
	case a.Unsigned == b.Unsigned:
		return max(a.Bits, b.Bits)
	case a.Unsigned:
		return max(2*a.Bits, b.Bits)
	default:
		return max(a.Bits, 2*b.Bits)
	}
}
