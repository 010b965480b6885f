// Package limits bounds input, far above what real data needs. Readers refuse more as bad input,
// before they have read it all.
package limits

const (
	ValueBytes     = 512 << 20
	RowBytes       = 1 << 30
	StatementBytes = 64 << 20 // of any statement but an INSERT, which has no limit
	Columns        = 16384
	Nesting        = 100
)
