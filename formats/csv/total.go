package csv

import (
	"bytes"
	"regexp"

	"github.com/pbxtload/pbxtload/formats"
)

const totalLabelBytes = 64

// totalLabel matches the start of a line whose first value is what reports write below a table.
var totalLabel = regexp.MustCompile(`(?i)^[,;|\t "]*((grand )?totals?|sum|summe|gesamt|totaal|totale):?"?[,;|\t]`)

// lastTotal returns a warning if a piece's last line that is not blank may be a total.
// If all are blank, what held for the earlier pieces still holds.
func (f *frame) lastTotal(rows piece, earlier *formats.Error) *formats.Error {
	text := bytes.TrimRight(rows.text(), "\r\n"+blankBytes+string(f.dialect.delimiter))
	if len(text) == 0 {
		return earlier
	}
	start := bytes.LastIndexAny(text, "\r\n") + 1
	line := text[start:]
	if !totalLabel.Match(line[:min(len(line), totalLabelBytes)]) {
		return nil
	}
	return &formats.Error{
		Line: rows.line + f.dialect.countLines(text[:start]), Value: formats.Excerpt(line),
		Reason: "it was read as a row like any other", Hint: "remove it if it is no data",
	}
}
