package csv

import (
	"bytes"
	"math/bits"
)

const stretchBlocks = 128

// The places in a matches. The lexer first finds these characters,
const (
	delimiterBits = iota
	quoteBits
	feedBits
	returnBits
)

// and then leaves these marks. A CRLF is marked at its CR.
const (
	fieldEnds = iota
	rowEnds
	lineEnds
)

// lexer marks the ends of fields, rows and physical lines, a block at a time. The
// splitter and the workers both use it, so they cannot disagree about a boundary.
type lexer struct {
	*dialect
	// data starts with a row.
	data []byte
	at   int

	// inside is all ones in quotes. The next two have bit 0 set for the next byte.
	inside      uint64
	mayOpen     uint64
	afterReturn uint64
	// escapeEnd and delimiterEnd are the ends of the last escape sequence and delimiter.
	escapeEnd, delimiterEnd int

	blocks [stretchBlocks]matches
}

func (l *lexer) reset(d *dialect, data []byte) {
	l.dialect, l.data, l.at = d, data, 0
	l.inside, l.mayOpen, l.afterReturn, l.escapeEnd, l.delimiterEnd = 0, 1, 0, 0, 0
}

// next marks some more blocks, of which the first starts at base. At the end it returns none.
func (l *lexer) next() (base int, marks []matches) {
	base, rest := l.at, l.data[l.at:]
	chars := [4]byte{delimiterBits: l.delimiter[0], quoteBits: l.quote, feedBits: '\n', returnBits: '\r'}
	marks = l.blocks[:min(len(rest)/blockBytes, stretchBlocks)]
	match(marks, rest, &chars)
	l.at += len(marks) * blockBytes
	if len(marks) == 0 && len(rest) > 0 {
		var last [blockBytes]byte
		copy(last[:], rest)
		marks, l.at = l.blocks[:1], len(l.data)
		match(marks, last[:], &chars)
		marks[0][delimiterBits] &= 1<<len(rest) - 1 // the delimiter may be NUL
	}
	l.mark(base, marks)
	return base, marks
}

func (l *lexer) mark(base int, blocks []matches) {
	quoteMask, returnMask := allOnesIf(l.quote != 0), allOnesIf(!l.plainReturn)
	unusual := l.escape != 0 || len(l.delimiter) > 1
	inside, mayOpen, afterReturn := l.inside, l.mayOpen, l.afterReturn
	for i := range blocks {
		block := &blocks[i]
		delimiters, quotes, returns := block[delimiterBits], block[quoteBits]&quoteMask, block[returnBits]&returnMask
		lines := returns | block[feedBits]&^(returns<<1|afterReturn)
		rows, breaks := lines, delimiters|returns|block[feedBits]
		if unusual {
			escaped := l.escaped(base + i*blockBytes)
			quotes, rows = quotes&^escaped, rows&^escaped
			delimiters, breaks = l.wholeDelimiters(base+i*blockBytes, delimiters&^escaped, breaks&^escaped)
		}
		quoted := inside
		if quotes != 0 {
			quoted ^= runningParity(quotes)
			if quotes&quoted&^((breaks|quotes)<<1|mayOpen) != 0 {
				quotes = l.dropStrays(base+i*blockBytes, quotes, inside, breaks, mayOpen)
				quoted = inside ^ runningParity(quotes)
			}
		}
		inside, mayOpen, afterReturn = -(quoted >> 63), (breaks|quotes)>>63, returns>>63
		block[fieldEnds], block[rowEnds], block[lineEnds] = (delimiters|rows)&^quoted, rows&^quoted, lines
	}
	l.inside, l.mayOpen, l.afterReturn = inside, mayOpen, afterReturn
}

func allOnesIf(condition bool) uint64 {
	if condition {
		return ^uint64(0)
	}
	return 0
}

// runningParity sets each bit that has an odd number of set bits at or below it.
func runningParity(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// dropStrays removes the quotes that stand inside unquoted fields, such as inch marks.
// A quote opens after a break, or as the second of a doubled pair.
func (l *lexer) dropStrays(base int, quotes, inside, breaks, mayOpen uint64) uint64 {
	for {
		doubtful := quotes & (inside ^ runningParity(quotes)) &^ ((breaks|quotes)<<1 | mayOpen)
		if doubtful == 0 {
			return quotes
		}
		first := doubtful & -doubtful
		if l.followsDelimiter(base + bits.TrailingZeros64(first)) {
			mayOpen |= first
		} else {
			quotes &^= first
		}
	}
}

// followsDelimiter covers what the marks of breaks do not: padding and long delimiters.
func (l *lexer) followsDelimiter(at int) bool {
	before := l.data[:at]
	if l.padded {
		before = bytes.TrimRight(before, " ")
	}
	before, found := bytes.CutSuffix(before, l.delimiter)
	escapes := len(before) - len(bytes.TrimRight(before, string(rune(l.escape))))
	return found && (l.escape == 0 || escapes%2 == 0)
}

// escaped marks the bytes of a block that follow an escape character.
func (l *lexer) escaped(base int) (marks uint64) {
	if l.escape == 0 {
		return 0
	}
	end := min(base+blockBytes, len(l.data))
	marks = 1<<max(l.escapeEnd-base, 0) - 1
	for from := max(l.escapeEnd, base); from < end; from = l.escapeEnd {
		found := bytes.IndexByte(l.data[from:end], l.escape)
		at := from + found + 1
		if found < 0 || at == len(l.data) {
			break
		}
		if l.escapeEnd = at + 1; !l.plainReturn {
			l.escapeEnd = afterLineEnd(l.data, at)
		}
		marks |= (1<<(l.escapeEnd-at) - 1) << (at - base)
	}
	return marks
}

// wholeDelimiters keeps those first bytes of a long delimiter that the rest of it follows.
func (l *lexer) wholeDelimiters(base int, firsts, breaks uint64) (delimiters, otherBreaks uint64) {
	if len(l.delimiter) == 1 {
		return firsts, breaks
	}
	for rest := firsts; rest != 0; rest &= rest - 1 {
		if at := base + bits.TrailingZeros64(rest); at >= l.delimiterEnd && bytes.HasPrefix(l.data[at:], l.delimiter) {
			delimiters |= rest & -rest
			l.delimiterEnd = at + len(l.delimiter)
		}
	}
	return delimiters, breaks &^ firsts
}
