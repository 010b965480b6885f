package block

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// Text is compressed by a static symbol table, after "FSST: Fast Random Access
// String Compression" (Boncz, Neumann and Leis, 2020): one byte stands for a
// symbol of one to eight bytes.
const (
	maxSymbols      = 255
	maxSymbolLength = 8
	escape          = 255 // the code that is followed by a literal byte

	symbolPageShift = 7
	symbolPageSize  = 1 << symbolPageShift
	longSlotBits    = 11
)

// symbol is up to eight bytes, the first in the low bits of text.
type symbol struct {
	text   uint64
	length int
}

// token is a code in the low byte, and the bytes that it covers in the high one.
type token uint16

func tokenOf(code, length int) token { return token(length<<8 | code) }
func (t token) length() int          { return int(t >> 8) }

// longSymbol is a hash table slot for a symbol of three bytes or more.
type longSymbol struct {
	text    uint64
	token   token
	ignored uint8 // the bits of a word past the symbol
}

// symbolTable finds the longest symbol at a position without a branch. It never
// changes once it is shared.
type symbolTable struct {
	short   [1 << 16]token                // by the next two bytes
	long    [1 << longSlotBits]longSymbol // by the next three; one symbol a slot
	symbols []symbol                      // by code
	stored  []byte                        // as it goes into a block
}

func longSlot(word uint64) uint32 { return uint32(word) << 8 * 0x9E3779B1 >> (32 - longSlotBits) }

// fill makes the table hold symbols, the long ones of which have different slots.
func (t *symbolTable) fill(symbols []symbol) {
	slices.SortFunc(symbols, func(a, b symbol) int { return cmp.Or(a.length-b.length, cmp.Compare(a.text, b.text)) })
	t.symbols, t.stored = symbols, make([]byte, maxSymbolLength)
	for first := range 256 {
		t.short[first] = tokenOf(escape, 1)
	}
	for code, s := range symbols {
		if s.length == 1 {
			t.short[s.text] = tokenOf(code, 1)
		}
	}
	for filled := 256; filled < len(t.short); filled *= 2 {
		copy(t.short[filled:], t.short[:filled])
	}
	// A free slot must match nothing, so it holds a word that belongs elsewhere.
	clear(t.long[:])
	t.long[longSlot(0)].text = 1
	for code, s := range symbols {
		if s.length == 2 {
			t.short[s.text] = tokenOf(code, 2)
		} else if s.length > 2 {
			t.long[longSlot(s.text)] = longSymbol{s.text, tokenOf(code, s.length), uint8(64 - 8*s.length)}
		}
		t.stored[s.length-1]++
		t.stored = binary.LittleEndian.AppendUint64(t.stored, s.text)[:len(t.stored)+s.length]
	}
}

// match returns the token for the start of word.
func (t *symbolTable) match(word uint64) token {
	long := &t.long[longSlot(word)]
	miss := (word ^ long.text) << (long.ignored & 63)
	// The compiler would branch on a condition here, and text is unpredictable.
	return long.token ^ (long.token^t.short[uint16(word)])&token(int64(miss|-miss)>>63)
}

// emit writes a token's code, and the literal if it is an escape, and returns
// the next position.
func emit(out memory, at int, found token, word uint64) int {
	out.store16(at, uint16(found&0xFF)|uint16(word)<<8)
	return at + (int(found&0xFF)+257)>>8
}

// pageRoom is the most that one page's codes take, and the byte that emit may add.
const pageRoom = 2*symbolPageSize + 1

// encode writes the codes for in[from:to] to out at the given position, and returns
// where they end. The last symbol may run past to; in must have slack there.
func (t *symbolTable) encode(out memory, at int, in memory, from, to int) int {
	for from < to {
		word := in.load(from)
		found := t.match(word)
		at = emit(out, at, found, word)
		from += found.length()
	}
	return at
}

// encodeTwo encodes two whole pages, to the start of out and to pageRoom. Each
// match waits on the one before it, so two at once take little longer than one.
func (t *symbolTable) encodeTwo(out, in memory) (firstEnd, secondEnd int) {
	first, second, firstEnd, secondEnd := 0, symbolPageSize, 0, pageRoom
	for first < symbolPageSize && second < 2*symbolPageSize {
		word := in.load(first)
		found := t.match(word)
		firstEnd = emit(out, firstEnd, found, word)
		first += found.length()

		word = in.load(second)
		found = t.match(word)
		secondEnd = emit(out, secondEnd, found, word)
		second += found.length()
	}
	return t.encode(out, firstEnd, in, first, symbolPageSize), t.encode(out, secondEnd, in, second, 2*symbolPageSize)
}

// appendSymbols appends the table, and then data as pages of codes.
func appendSymbols(dst, data []byte, t *symbolTable, s *scratch) []byte {
	s.pages, s.pageEnds = s.pages[:0], s.pageEnds[:0]
	addPage := func(codes []byte) {
		s.pages = append(s.pages, codes...)
		s.pageEnds = append(s.pageEnds, int64(len(s.pages)))
	}
	var codes [2 * pageRoom]byte
	rest := data
	for ; len(rest) >= 2*symbolPageSize+slack; rest = rest[2*symbolPageSize:] {
		firstEnd, secondEnd := t.encodeTwo(memoryOf(codes[:]), memoryOf(rest))
		addPage(codes[:firstEnd])
		addPage(codes[pageRoom:secondEnd])
	}
	for page := range slices.Chunk(rest, symbolPageSize) {
		var padded [symbolPageSize + slack]byte
		copy(padded[:], page)
		addPage(codes[:t.encode(memoryOf(codes[:]), 0, memoryOf(padded[:]), 0, len(page))])
	}
	return appendPages(append(dst, t.stored...), len(data), symbolPageShift, s)
}
