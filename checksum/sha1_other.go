//go:build !amd64 || purego

package checksum

// fastSHA1 returns nil: there is no assembly for this processor.
func fastSHA1() func(link *[20]byte, data []byte, lengths []int) { return nil }
