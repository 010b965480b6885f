//go:build !amd64 || purego

package checksum

// There is no assembly for this processor, so the portable loops do all.

type field struct{}

func (*group) putAllFields([]byte, []int) bool { return false }

func (*group) putAllMessages([]byte, []int, int) (int, bool) { return 0, false }
