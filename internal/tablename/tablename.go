// Package tablename finds the table that a user means.
package tablename

import (
	"fmt"
	"strings"

	"github.com/pbxtload/pbxtload/schema"
)

// Find returns the table that is meant by "table" or "database.table", or by "" if there is only
// one. Of several with a name, that in the main database is meant. Place is for messages.
func Find[T any](tables []T, nameOf func(T) schema.Name, name, place string) (none T, _ error) {
	var found []T
	var examples []string
	for _, t := range tables {
		switch full := nameOf(t); {
		case full == schema.Name{Database: schema.MainDatabase, Table: name}:
			return t, nil
		case name == "" || name == full.Table || name == full.String():
			found, examples = append(found, t), append(examples, full.String())
		}
	}
	switch len(found) {
	case 0:
		return none, fmt.Errorf("%s has no table %q", place, name)
	case 1:
		return found[0], nil
	}
	return none, fmt.Errorf("--table must pick one of %d tables, such as %s", len(found), strings.Join(examples[:min(len(found), 10)], ", "))
}
