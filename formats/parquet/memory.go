package parquet

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/pbxtload/pbxtload/schema"
)

// Pages and dictionaries reuse their memory, since getting it fresh costs more than decoding.
var (
	spareBytes   spares[byte]
	spareWords   spares[int64]
	spareOffsets spares[uint32]
)

// spares has lists that are no longer used, by the power of two that their capacity reaches.
// Tiny and huge ones are left to the collector.
type spares[T any] struct{ classes [mostClass + 1]sync.Pool }

const leastClass, mostClass = 12, 23

// get returns an empty list with room for n items.
func (s *spares[T]) get(n int) []T {
	class := bits.Len(uint(max(n, 1) - 1))
	if class < leastClass || class > mostClass {
		return make([]T, 0, n)
	}
	if list, ok := s.classes[class].Get().(*[]T); ok {
		return (*list)[:0]
	}
	return make([]T, 0, 1<<class)
}

func (s *spares[T]) put(list []T) {
	if class := bits.Len(uint(cap(list))) - 1; class >= leastClass && class <= mostClass {
		s.classes[class].Put(&list)
	}
}

func spareVector(inWords bool, values, size int) schema.Vector {
	if inWords {
		return schema.Vector{Ints: spareWords.get(values)}
	}
	return schema.Vector{Offsets: append(spareOffsets.get(values+1), 0), Data: spareBytes.get(size + wideMove)}
}

func recycleVector(v *schema.Vector) {
	spareWords.put(v.Ints)
	spareOffsets.put(v.Offsets)
	spareBytes.put(v.Data)
	*v = schema.Vector{}
}

// holders counts who needs some memory, besides its first holder.
type holders struct{ others atomic.Int32 }

func (h *holders) hold() { h.others.Add(1) }

// letGo reports whether that was the last holder.
func (h *holders) letGo() bool { return h.others.Add(-1) < 0 }

func (p *page) release() {
	if p.letGo() {
		spareBytes.put(p.body)
		spareBytes.put(p.unpacked)
		p.body, p.unpacked = nil, nil
	}
}

func (d *dictionary) release() {
	if d != nil && d.letGo() {
		d.page.release()
		recycleVector(&d.values)
	}
}

func (s span) release() {
	s.dictionary.release()
	for _, p := range s.pages {
		p.release()
	}
}
