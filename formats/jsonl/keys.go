package jsonl

import (
	"github.com/pbxtload/pbxtload/formats"
)

const noColumn = -1

// keyMatcher finds the column of each field. Rows mostly repeat the order of their
// keys, so it first tries what stood at the same place in the last row.
type keyMatcher struct {
	// lookup returns the column of a decoded key, or noColumn.
	lookup func(key []byte) int

	guesses []guess
	// lastUse has, for each column, the last row that named it.
	lastUse []int
	rows    int
	decoded []byte
}

type guess struct {
	// spelling is the key as written.
	spelling []byte
	column   int
}

// match returns a guess for each field, with its column. A repeated key is a fault.
func (m *keyMatcher) match(data []byte, fields []field) ([]guess, *formats.Error) {
	m.rows++
	for len(m.guesses) < len(fields) {
		m.guesses = append(m.guesses, guess{column: noColumn})
	}
	for i := range fields {
		key, g := fields[i].key, &m.guesses[i]
		if spelling := data[key.start:key.end]; g.column == noColumn || string(spelling) != string(g.spelling) {
			g.spelling, g.column = spelling, m.lookup(m.text(data, key))
			for len(m.lastUse) <= g.column {
				m.lastUse = append(m.lastUse, 0)
			}
			if g.column == noColumn {
				continue
			}
		}
		if m.lastUse[g.column] == m.rows {
			return nil, &formats.Error{Value: formats.Excerpt(g.spelling), Reason: "the object has this key twice"}
		}
		m.lastUse[g.column] = m.rows
	}
	return m.guesses[:len(fields)], nil
}

// text returns what a span stands for, which is valid until the next call.
func (m *keyMatcher) text(data []byte, s span) []byte {
	if !s.escaped {
		return data[s.start:s.end]
	}
	m.decoded = appendUnescaped(m.decoded[:0], data[s.start:s.end])
	return m.decoded
}
