package block

import "encoding/binary"

// cursor reads the fields of a stream in turn. A field that is cut short or out
// of range sets failed and reads as zero, so callers check once, at the end.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) take(n int) []byte {
	if uint(n) > uint(len(c.rest)) {
		c.failed = true
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) byte() byte {
	if field := c.take(1); len(field) == 1 {
		return field[0]
	}
	return 0
}

// number reads a number of the given width in bytes.
func (c *cursor) number(width int) (n int) {
	for i, b := range c.take(width) {
		n |= int(b) << (8 * i)
	}
	return n
}

// count reads a 16-bit number from 1 to most.
func (c *cursor) count(most int) int {
	if field := c.take(2); len(field) == 2 {
		if n := int(binary.LittleEndian.Uint16(field)); n >= 1 && n <= most {
			return n
		}
	}
	c.failed = true
	return 0
}

func (c *cursor) varint() int64 {
	value, size := binary.Varint(c.rest)
	if size <= 0 {
		c.failed = true
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

func appendCount(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint16(dst, uint16(n)) }
