package block

import (
	"sort"

	"github.com/pbxtload/pbxtload/schema"
)

const (
	blockBytes = 256 << 10
	// A wide table gets bytesPerColumn instead, up to widestBlock, so that each
	// column keeps enough rows to be worth its headers.
	bytesPerColumn = 4 << 10
	widestBlock    = 4 << 20
)

// Cuts divides the rows of columns into blocks, and appends the row at which each
// ends. Blocks are of even size, within MaxRows and about 256 KiB of raw values;
// a row larger than that has a block to itself.
func Cuts(ends []int, columns []schema.Vector) []int {
	if len(columns) == 0 {
		return ends
	}
	rows := columns[0].Len()
	limit := min(max(blockBytes, bytesPerColumn*len(columns)), widestBlock)
	for from := 0; from < rows; {
		start := sizeBefore(columns, from)
		// Share what is left evenly among the fewest blocks that could hold it.
		left := sizeBefore(columns, rows) - start
		byRows, byBytes := divideUp(rows-from, MaxRows), divideUp(left, limit)
		most, share := divideUp(rows-from, byRows), limit
		if byBytes > byRows {
			most, share = min(MaxRows, rows-from), divideUp(left, byBytes)
		}
		// A block takes the row that crosses its share, unless that row is large.
		n := 1 + sort.Search(most-1, func(i int) bool { return sizeBefore(columns, from+i+1)-start >= share })
		if n > 1 && sizeBefore(columns, from+n)-start > limit {
			n--
		}
		from += n
		ends = append(ends, from)
	}
	return ends
}

// sizeBefore returns the raw size of the rows before the given one: eight bytes
// for a word, and one more than its length for a string.
func sizeBefore(columns []schema.Vector, row int) int {
	size := 0
	for i := range columns {
		if v := &columns[i]; v.InWords() {
			size += 8 * row
		} else {
			size += row + int(v.Offsets[row])
		}
	}
	return size
}

func divideUp(n, by int) int { return (n + by - 1) / by }
