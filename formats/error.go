package formats

import (
	"fmt"
	"strings"
)

// Error is bad input: where it is, what is wrong and what would help.
type Error struct {
	Input string
	// Line counts from 1; 0 means the input as a whole.
	Line int64
	// Numbered is set if Line counts rows.
	Numbered bool
	Column   string
	// Value is the start of the offending text, quoted.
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
