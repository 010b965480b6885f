package formats

import (
	"fmt"
	"strconv"
	"strings"
)

const excerptBytes = 80

// Error is bad input: where it is, what is wrong and what would help.
type Error struct {
	Input string
	// Line counts from 1; 0 means the input as a whole.
	Line int64
	// Numbered is set if Line counts rows.
	Numbered bool
	Column   string
	// Value is the offending text, as Excerpt gives it.
	Value  string
	Reason string
	// Hint names the flag or the change that would help.
	Hint string
}

func (e *Error) Error() string {
	var text strings.Builder
	text.WriteString(e.Input)
	if e.Line > 0 {
		unit := "line"
		if e.Numbered {
			unit = "row"
		}
		fmt.Fprintf(&text, ", %s %d", unit, e.Line)
	}
	if e.Column != "" {
		fmt.Fprintf(&text, ", column %q", e.Column)
	}
	if e.Value != "" {
		text.WriteString(", value " + e.Value)
	}
	text.WriteString(": " + e.Reason)
	if e.Hint != "" {
		text.WriteString(" (" + e.Hint + ")")
	}
	return strings.TrimLeft(text.String(), ",: ")
}

// Excerpt quotes the start of a value, so that it is short and safe on a terminal.
func Excerpt(value []byte) string {
	if len(value) > excerptBytes {
		return strconv.Quote(string(value[:excerptBytes])) + "..."
	}
	return strconv.Quote(string(value))
}
