package sorting

import (
	"runtime"
	"sort"

	"github.com/pbxtload/pbxtload/schema"
)

const (
	defaultMemory = 1 << 30
	// batchRows is the most rows in a batch of the result.
	batchRows = 16 << 10
	// Longer runs would fall out of the caches; shorter ones would hold too few rows.
	mostRunCost, leastRunCost = 32 << 20, 32 << 10
	// leastPartCost is the smallest part worth handing to a reader.
	leastPartCost = 4 << 20
)

// budget divides Options.Memory. Sizes are costs, as Key.cost counts them.
type budget struct {
	workers int
	// runCost is the most that a worker orders at once.
	runCost int
	// batchCost bounds the batches in which ordered rows are handed on.
	batchCost int
	// blockCost bounds a block of more than one row.
	blockCost int
	// fanIn is the most runs that are merged at once. A part is up to half of runCost
	// in blocks that begin in it, and from each run one block that reaches into it.
	fanIn int
	// kept is the bytes of blocks that may stay in memory.
	kept int64
}

func newBudget(o Options, columns int) budget {
	const (
		blocksPerRun, leastFanIn = 1024, 8
		leastBlockCost           = 8 << 10
		leastColumnCost          = 512 // of a block, to be worth the column's headers
	)
	b := budget{workers: o.Workers}
	if b.workers <= 0 {
		b.workers = runtime.GOMAXPROCS(0)
	}
	memory := o.Memory
	if memory <= 0 {
		memory = defaultMemory
	}
	// A worker needs half as much again as a run, for batches and for room to grow.
	// An eighth of the memory is left for the index of blocks.
	usable := memory - memory/8
	b.runCost = int(min(max(usable/int64(b.workers)*2/3, leastRunCost), mostRunCost))
	b.kept = usable - int64(b.workers)*int64(b.runCost)*3/2
	b.batchCost = b.runCost / 8
	b.blockCost = max(b.runCost/blocksPerRun, leastBlockCost, leastColumnCost*columns)
	b.blockCost = min(b.blockCost, b.runCost/2/leastFanIn)
	b.fanIn = b.runCost / 2 / b.blockCost
	return b
}

// partCost returns the size of a part. A block that straddles a bound is decoded twice,
// so parts grow with the number of runs.
func (b *budget) partCost(runs int) int {
	const blocksPerStraddler = 12
	return min(max(leastPartCost, blocksPerStraddler*runs*b.blockCost), b.runCost/2)
}

// The scratch bytes that a Sorter needs for each row, and for each byte of text in a key.
const (
	rowScratch     = 24
	textRowScratch = 24
	textScratch    = 2
)

// cost returns the memory needed to hold and order some rows of b.
func (k *Key) cost(b *schema.Batch, from, to int) int {
	rows := to - from
	total := rows * rowScratch
	for i := range b.Columns {
		if v := &b.Columns[i]; v.InWords() {
			total += 8 * rows
		} else {
			total += 4*rows + int(v.Offsets[to]-v.Offsets[from])
		}
	}
	for i := range k.fields {
		if v := &b.Columns[k.fields[i].position]; !v.InWords() {
			total += textRowScratch*rows + textScratch*int(v.Offsets[to]-v.Offsets[from])
		}
	}
	return total
}

// fitting returns where the most rows from position from end that cost at most limit.
func (k *Key) fitting(b *schema.Batch, from, to, limit int) int {
	if k.cost(b, from, to) <= limit {
		return to
	}
	return from + sort.Search(to-from, func(i int) bool { return k.cost(b, from, from+i+1) > limit })
}

// dearestRow returns a cost that no row of b exceeds.
func (k *Key) dearestRow(b *schema.Batch) int {
	slack := 0
	for i := range b.Columns {
		v := &b.Columns[i]
		if v.InWords() {
			continue
		}
		longest := uint32(0)
		for row, end := range v.Offsets[1:] {
			longest = max(longest, end-v.Offsets[row])
		}
		extra := int(longest) - len(v.Bytes(0))
		slack += extra
		for j := range k.fields {
			if k.fields[j].position == i {
				slack += textScratch * extra
			}
		}
	}
	return k.cost(b, 0, 1) + slack
}
