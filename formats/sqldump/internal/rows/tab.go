package rows

import (
	"bytes"
	"slices"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/formats/sqldump/internal/split"
)

// ParseTab parses a piece of a data file of mysqldump --tab. The error cut is for a
// last row that has no line feed.
func ParseTab(session *Session, piece *split.Piece, layout *Layout, cut error, out formats.Output) error {
	p, err := newParser(session, piece, out)
	if err != nil {
		return err
	}
	p.exact = true
	p.useLayout(layout)
	for p.pos < len(p.data) {
		p.startRow()
		count, problem := p.tabFields()
		switch {
		case count == 0:
			return p.unfinished(cut, "")
		case count != len(p.fields):
			problem = p.wrongCount(count)
		case problem == nil:
			problem = p.fill(p.omitted)
		}
		if problem != nil {
			problem.Hint = "only the default separators of --tab are read; load other files as CSV with --schema"
		}
		if err := p.endRow(problem, p.tabStatement); err != nil {
			return err
		}
	}
	p.warnOfUncertainKeys()
	return nil
}

// tabFields consumes a row and stores its fields up to the first problem. It returns
// their count, or 0 if the row is not whole.
func (p *parser) tabFields() (count int, problem *formats.Error) {
	for {
		l, end := p.tabField()
		if end == 0 {
			return 0, nil
		}
		if problem == nil && count < len(p.fields) && p.fields[count].definition != nil {
			problem = p.store(p.fields[count], &l)
		}
		if count++; end == '\n' {
			return count, problem
		}
	}
}

// tabField consumes a field and the tab or line feed after it, which it returns, or
// else 0.
func (p *parser) tabField() (l literal, end byte) {
	data, start := p.data, p.pos
	p.scratch = p.scratch[:0]
	for i := start; ; i = p.pos {
		next := firstOfThree(data, i, '\t', '\n', '\\')
		for next < len(data) && data[next] != '\t' && data[next] != '\n' && data[next] != '\\' {
			next++
		}
		if next == len(data) || data[next] == '\\' && next+1 == len(data) {
			return l, 0
		}
		if data[next] == '\\' {
			p.scratch, p.pos = append(append(p.scratch, data[i:next]...), unescaped[data[next+1]]), next+2
			continue
		}
		l = literal{kind: stringLiteral, charset: p.Charset, text: data[start:next]}
		if string(l.text) == `\N` {
			l = literal{kind: nullLiteral}
		} else if i > start {
			p.scratch = append(p.scratch, data[i:next]...)
			l.text = p.scratch
		}
		p.pos = next + 1
		return l, data[next]
	}
}

// tabStatement returns the current row as an INSERT.
func (p *parser) tabStatement() []byte {
	var values [][]byte
	p.pos = p.rowStart
	for end := byte('\t'); end == '\t'; {
		var l literal
		switch l, end = p.tabField(); {
		case len(values) < len(p.fields) && p.fields[len(values)].definition == nil:
			values = append(values, []byte("DEFAULT"))
		case l.kind == nullLiteral:
			values = append(values, []byte("NULL"))
		default:
			values = append(values, quoteString(l.text))
		}
	}
	return slices.Concat(p.layout.Head, []byte(" ("), bytes.Join(values, []byte(",")), []byte(");"))
}

func quoteString(text []byte) []byte {
	quoted := []byte{'\''}
	for _, c := range text {
		if i := bytes.IndexByte([]byte("'\\\n\r\x00"), c); i >= 0 {
			quoted = append(quoted, '\\', `'\nr0`[i])
		} else {
			quoted = append(quoted, c)
		}
	}
	return append(quoted, '\'')
}
