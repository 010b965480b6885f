// Package infer finds the narrowest kind of column that holds a set of texts with
// nothing lost, and rewrites local spellings of numbers and dates as MySQL's.
//
// Add texts to a Profile and ask it for a Column. If they were only a sample, check
// each later text with Column.Fits before parsing it.
package infer

// Class is a set of the ways in which a text can be spelled. One text has one of the
// forms, and any number of the traits that follow them.
type Class uint32

// The forms.
const (
	Integer      Class = 1 << iota // 12
	Point                          // 1.5
	Comma                          // 1,5
	PointOrGroup                   // 1.234
	CommaOrGroup                   // 1,234
	GroupedPoint                   // 1,234.5
	GroupedComma                   // 1.234,5
	CommaGroups                    // 1,234,567
	PointGroups                    // 1.234.567
	SpaceGroups                    // 1 234
	Date                           // 2024-01-31, perhaps with 08:05:00
	OtherDate                      // 2024/1/31, 31 Jan 2024, or as the Layout says
	DayFirst                       // 31/01/2024
	MonthFirst                     // 1/31/2024
	EitherOrder                    // 01/02/2024
	Time                           // 08:05:00
	Text                           // all else, such as 007, +49, -0 and 1e5

	hasExponent
	hasClock
	negative
	overInt64
	overUint64
	overDouble // a DOUBLE would print other digits
)

// Sets of forms.
const (
	Numbers = Date - 1
	Dates   = Date | OtherDate | DayFirst | MonthFirst | EitherOrder
	// Plain is what needs no Spelling.
	Plain = Integer | Point | PointOrGroup | Date | Time

	forms = Text<<1 - 1
)

// shape is what decides the type that a text needs.
type shape struct {
	class Class
	// digits and scale count the digits before and after the decimal mark. Those of
	// PointOrGroup and CommaOrGroup all count as before it.
	digits, scale int
}

// Classify returns the form of a text. The layout may be nil.
func Classify(text []byte, layout *Layout) Class { return shapeOf(text, layout).class & forms }

func shapeOf(text []byte, layout *Layout) shape {
	if layout != nil {
		if when, ok := layout.parse(text); ok {
			return when.shape(OtherDate)
		}
	}
	if number, ok := numberShape(text); ok {
		return number
	}
	if when, form := parseDate(text); form != Text {
		return when.shape(form)
	}
	return timeShape(text)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// digitsAt counts the digits that start at text[at].
func digitsAt(text []byte, at int) int {
	end := at
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return end - at
}
