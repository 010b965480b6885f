package block

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pbxtload/pbxtload/internal/simd"
	"github.com/pbxtload/pbxtload/schema"
)

// maxTerms is the most terms of one column, since a hash slot has 16 bits.
const maxTerms = 1<<16 - 1

// Glossary holds the strings that recur from block to block, for some columns. It is stored
// once, and blocks name its terms by number. Any number of goroutines may use it.
type Glossary struct {
	// terms has those of each column, or none. Their data has room for a gather.
	terms []byteStrings
	// finders are only in a glossary from a Sampler, which alone can encode.
	finders []*finder
}

func (g *Glossary) termsOf(column int) byteStrings {
	if g == nil || column >= len(g.terms) {
		return byteStrings{}
	}
	return g.terms[column]
}

func (g *Glossary) finderOf(column int) *finder {
	if g == nil || column >= len(g.finders) {
		return nil
	}
	return g.finders[column]
}

// Size returns the bytes that the terms take in memory.
func (g *Glossary) Size() (size int) {
	for _, terms := range g.terms {
		size += 4*cap(terms.offsets) + cap(terms.data)
	}
	return size
}

// Append appends the stored form: for each column, its terms as blocks of one column.
func (g *Glossary) Append(dst []byte) []byte {
	for _, terms := range g.terms {
		var cuts []int
		columns := []schema.Vector{{Offsets: terms.offsets, Data: terms.data}}
		if terms.offsets != nil {
			cuts = Cuts(nil, columns)
		}
		dst = appendCount(dst, len(cuts))
		encoder, from := NewEncoder(Full), 0
		for _, to := range cuts {
			header := len(dst)
			dst, from = encoder.Append(extend(dst, 4), columns, from, to), to
			binary.LittleEndian.PutUint32(dst[header:], uint32(len(dst)-header-4))
		}
	}
	return dst
}

// ParseGlossary reverses Append. It keeps nothing of data.
func ParseGlossary(data []byte) (*Glossary, error) {
	g, c := new(Glossary), cursor{rest: data}
	var v schema.Vector
	for len(c.rest) > 0 {
		v.Reset(false)
		for blocks := c.number(2); blocks > 0 && !c.failed; blocks-- {
			var b Block
			c.failed = b.Open(c.take(c.number(4))) != nil || b.AppendColumn(&v, 0) != nil || v.Len() > maxTerms
		}
		if c.failed {
			return nil, fmt.Errorf("%w: column %d of a glossary cannot be decoded", errMalformed, len(g.terms))
		}
		var terms byteStrings
		if v.Len() > 0 {
			terms = byteStrings{slices.Clone(v.Offsets), append(make([]byte, 0, len(v.Data)+simd.GatherRoom), v.Data...)}
		}
		g.terms = append(g.terms, terms)
	}
	return g, nil
}
