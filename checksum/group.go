package checksum

import (
	"slices"
	"sync"

	"github.com/pbxtload/pbxtload/schema"
)

const (
	// groupValues is about how many values stay in the fast caches as text.
	groupValues = 4096
	// Groups start at whole words of a vector's Nulls.
	nullsPerWord = 64
	maxGroupRows = 512
	// wideMove is how many bytes are copied at once, whatever a short value's length.
	wideMove = 32
)

// group steps through a batch a few rows at a time, and holds their text.
type group struct {
	types    []schema.Type
	batch    *schema.Batch
	from, to int

	texts   []schema.Vector // borrowed from the batch or from scratch
	scratch []schema.Vector
	view    schema.Vector
	fields  []field
	rows    []byte // the rows as the digest hashes them
	ends    [maxGroupRows]int
}

var groups = sync.Pool{New: func() any { return new(group) }}

func newGroup(types []schema.Type, b *schema.Batch) *group {
	g, _ := groups.Get().(*group)
	g.types, g.batch, g.from, g.to = types, b, 0, 0
	g.texts = slices.Grow(g.texts[:0], len(types))[:len(types)]
	g.scratch = slices.Grow(g.scratch[:0], len(types))[:len(types)]
	return g
}

func (g *group) release() {
	clear(g.texts)
	clear(g.fields)
	g.types, g.batch, g.view = nil, nil, schema.Vector{}
	groups.Put(g)
}

func (g *group) len() int { return g.to - g.from }

// next moves to the following rows and takes their exact text.
func (g *group) next() bool {
	step := groupValues / max(len(g.types), 1) / nullsPerWord * nullsPerWord
	step = min(max(step, nullsPerWord), maxGroupRows)
	g.from, g.to = g.to, min(g.to+step, g.batch.Len())
	if g.len() == 0 {
		return false
	}
	for column := range g.types {
		g.format(column, true)
	}
	return true
}

// useServerText replaces the exact text by what a server prints.
func (g *group) useServerText() {
	for column := range g.types {
		if !g.types[column].TextIsExact() {
			g.format(column, false)
		}
	}
}

func (g *group) format(column int, exact bool) {
	whole := &g.batch.Columns[column]
	words := len(whole.Nulls)
	g.view = schema.Vector{Nulls: whole.Nulls[min(g.from/nullsPerWord, words):min((g.to+nullsPerWord-1)/nullsPerWord, words)]}
	if whole.InWords() {
		g.view.Ints = whole.Ints[g.from:g.to]
	} else {
		g.view.Offsets, g.view.Data = whole.Offsets[g.from:g.to+1], whole.Data
	}
	g.texts[column] = *g.types[column].Texts(&g.view, &g.scratch[column], exact)
}

// textBytes returns the length of all the group's values together.
func (g *group) textBytes() int {
	total := 0
	for i := range g.texts {
		offsets := g.texts[i].Offsets
		total += int(offsets[g.len()] - offsets[0])
	}
	return total
}

// moveWide copies data[start:start+wideMove] to dst[at:], with no call.
func moveWide(dst []byte, at int, data []byte, start int) {
	to, from := (*[wideMove]byte)(dst[at:at+wideMove]), (*[wideMove]byte)(data[start:start+wideMove])
	*(*[16]byte)(to[:16]) = *(*[16]byte)(from[:16])
	*(*[16]byte)(to[16:]) = *(*[16]byte)(from[16:])
}
