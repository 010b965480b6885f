package csv

import "encoding/binary"

const blockBytes = 64

// matches has, for each of four characters, a bit for each place in a block that holds it.
type matches [4]uint64

// matchPortable fills out[i] from block i of data, eight bytes at a time.
func matchPortable(out []matches, data []byte, chars *[4]byte) {
	const ones, low7, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0102040810204080
	for i := range out {
		block := (*[blockBytes]byte)(data[i*blockBytes:])
		for k, char := range chars {
			var found uint64
			for at := 0; at < blockBytes; at += 8 {
				difference := binary.LittleEndian.Uint64(block[at:]) ^ ones*uint64(char)
				zeros := ^((difference&low7 + low7) | difference | low7)
				found |= (zeros >> 7) * gather >> 56 << at
			}
			out[i][k] = found
		}
	}
}
