// Package mask has the arithmetic of scanners that keep one bit for each byte of text.
package mask

// RunningParity sets each bit that has an odd number of set bits at or below it. Given
// the quotes of a text, it marks what lies between them.
func RunningParity(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}
