// Package skiplist is an ordered map that one goroutine adds to while any number read it.
package skiplist

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
)

const maxHeight = 12

// Node is a key and its value. Nodes are never removed.
type Node[T any] struct {
	Key   []byte
	Value atomic.Pointer[T]

	// Three in four nodes have only the lowest link, and so need no second allocation.
	next  atomic.Pointer[Node[T]]
	upper []atomic.Pointer[Node[T]]
}

// Next returns the node with the next key, or nil.
func (n *Node[T]) Next() *Node[T] { return n.next.Load() }

func (n *Node[T]) link(level int) *atomic.Pointer[Node[T]] {
	if level == 0 {
		return &n.next
	}
	return &n.upper[level-1]
}

type path[T any] [maxHeight]*Node[T]

// List is the map.
type List[T any] struct {
	head   Node[T]
	height atomic.Int32
	// last is the end of each level, which makes ascending keys cost no search.
	last path[T]
	tail atomic.Pointer[Node[T]]
}

// New returns an empty list.
func New[T any]() *List[T] {
	l := &List[T]{}
	l.head.upper = make([]atomic.Pointer[Node[T]], maxHeight-1)
	for level := range l.last {
		l.last[level] = &l.head
	}
	return l
}

func (l *List[T]) isPastEnd(key []byte) bool {
	tail := l.tail.Load()
	return tail == nil || bytes.Compare(tail.Key, key) < 0
}

// Seek returns the first node whose key is at least the given one, or nil.
func (l *List[T]) Seek(key []byte) *Node[T] {
	if l.isPastEnd(key) {
		return nil
	}
	var before path[T]
	return l.search(key, &before)
}

func (l *List[T]) search(key []byte, before *path[T]) (at *Node[T]) {
	node := &l.head
	for level := int(l.height.Load()) - 1; level >= 0; level-- {
		known := at
		for at = node.link(level).Load(); at != nil && at != known && bytes.Compare(at.Key, key) < 0; at = node.link(level).Load() {
			node = at
		}
		before[level] = node
	}
	return at
}

// Get returns the value of a key, or nil.
func (l *List[T]) Get(key []byte) *T {
	if node := l.Seek(key); node != nil && bytes.Equal(node.Key, key) {
		return node.Value.Load()
	}
	return nil
}

// Put returns the node of a key, which it adds without a value if need be. It keeps key.
func (l *List[T]) Put(key []byte) *Node[T] {
	before := l.last
	if !l.isPastEnd(key) {
		if at := l.search(key, &before); bytes.Equal(at.Key, key) {
			return at
		}
	}
	height := min(1+bits.TrailingZeros32(rand.Uint32())/2, maxHeight)
	node := &Node[T]{Key: key, upper: make([]atomic.Pointer[Node[T]], height-1)}
	for level := range height {
		next := before[level].link(level).Load()
		node.link(level).Store(next)
		before[level].link(level).Store(node)
		if next == nil {
			l.last[level] = node
		}
	}
	if int32(height) > l.height.Load() {
		l.height.Store(int32(height))
	}
	if l.last[0] == node {
		l.tail.Store(node)
	}
	return node
}
