//go:build !amd64 || purego

package block

func spanOf(words []int64) span { return spanPortably(words) }
