//go:build !amd64

package csv

func match(out []matches, data []byte, chars *[4]byte) { matchPortable(out, data, chars) }
