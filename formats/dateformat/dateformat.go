// Package dateformat reads dates by a format in the style of strftime, as the CSV reader does.
package dateformat

import "github.com/pbxtload/pbxtload/formats/internal/infer"

// Respell appends a date in MySQL's spelling, and reports whether text was one.
type Respell func(dst, text []byte) ([]byte, bool)

// Compile checks a format such as "%d/%m/%Y %H:%M". The result is safe for concurrent use.
func Compile(format string) (Respell, error) {
	layout, err := infer.NewLayout(format)
	if err != nil {
		return nil, err
	}
	return layout.AppendDate, nil
}
