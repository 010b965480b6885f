package jsonl

import (
	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/internal/display"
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
	var unknown map[string]bool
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
		}
		var repeated bool
		if g.column == noColumn {
			unknown, repeated = withKey(unknown, string(m.text(data, key)))
		} else {
			repeated, m.lastUse[g.column] = m.lastUse[g.column] == m.rows, m.rows
		}
		if repeated {
			return nil, &formats.Error{Value: display.Excerpt(g.spelling), Reason: "the object has this key twice"}
		}
	}
	return m.guesses[:len(fields)], nil
}

// withKey adds a key to a set, which may be nil, and reports whether it was there.
func withKey(set map[string]bool, key string) (_ map[string]bool, had bool) {
	if set == nil {
		set = map[string]bool{}
	}
	had, set[key] = set[key], true
	return set, had
}

// text returns what a span stands for, which is valid until the next call.
func (m *keyMatcher) text(data []byte, s span) []byte {
	if !s.escaped {
		return data[s.start:s.end]
	}
	m.decoded = appendUnescaped(m.decoded[:0], data[s.start:s.end])
	return m.decoded
}
