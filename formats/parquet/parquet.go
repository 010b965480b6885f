// Package parquet reads and writes Apache Parquet. The Arrow library decodes the footer
// and writes files; pages are decoded here, straight into vectors.
package parquet

import (
	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/input"
	"github.com/pbxtload/pbxtload/formats/internal/columnar"
)

// New returns a source that reads the parts as one table, with columns matched by name.
// Folders named key=value in a part's Path become columns too.
func New(parts []input.Item, s formats.Settings) formats.Source {
	return columnar.NewSource(parts, s, open)
}
