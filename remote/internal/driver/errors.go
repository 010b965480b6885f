package driver

import (
	"fmt"

	"github.com/pbxtload/pbxtload/engine"
)

// kindError has a message of its own, and the kind of one of the engine's errors.
type kindError struct{ kind, message error }

func (e *kindError) Error() string   { return e.message.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.message} }

// Invalid returns an error of wrong usage.
func Invalid(format string, args ...any) error {
	return &kindError{engine.ErrInvalid, fmt.Errorf(format, args...)}
}

// Refused returns an error for rows or definitions that a server will never take.
func Refused(format string, args ...any) error {
	return &kindError{engine.ErrRefused, fmt.Errorf(format, args...)}
}

// Mismatch returns an error for rows that are not the expected ones.
func Mismatch(format string, args ...any) error {
	return &kindError{engine.ErrMismatch, fmt.Errorf(format, args...)}
}
