package split

import "encoding/binary"

const (
	everyByte = 0x0101010101010101
	lowBits   = 0x7f * everyByte
)

// classifyPortable finds the masks of a block eight bytes at a time.
func classifyPortable(block *[blockBytes]byte, marks *markSet, m *masks) {
	var found masks
	for i := 0; i < blockBytes; i += 8 {
		w := binary.LittleEndian.Uint64(block[i:])
		found.quotes |= gather(differs(w, marks[quoteMark])) << i
		found.backslashes |= gather(differs(w, '\\')) << i
		found.opens |= gather(differs(w, '(')) << i
		found.closes |= gather(differs(w, ')')) << i
		found.dashes |= gather(differs(w, '-')) << i
		found.stops |= gather(differs(w, marks[otherQuoteMark])&differs(w, marks[delimiterMark])&
			differs(w, '`')&differs(w, '#')&differs(w, '/')) << i
	}
	*m = found
}

// differs sets the top bit of each byte of w that is not c; other bits mean nothing.
func differs(w uint64, c byte) uint64 {
	x := w ^ uint64(c)*everyByte
	return (x&lowBits + lowBits) | x
}

// gather returns one bit for each byte of w whose top bit is clear.
func gather(w uint64) uint64 { return (^w >> 7 & everyByte) * 0x0102040810204080 >> 56 }
