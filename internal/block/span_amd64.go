//go:build !purego

package block

import "github.com/klauspost/cpuid/v2"

var hasAVX2 = cpuid.CPU.Supports(cpuid.AVX2)

const spanLanes = 8

// spanByLane finds the least, the most and the differing bits in each of spanLanes lanes. It
// needs at least so many words.
//
//go:noescape
func spanByLane(words []int64, least, most, differing *[spanLanes]int64)

func spanOf(words []int64) span {
	if !hasAVX2 || len(words) < 4*spanLanes {
		return spanPortably(words)
	}
	var least, most, differing [spanLanes]int64
	spanByLane(words, &least, &most, &differing)
	all := span{least: least[0], most: most[0]}
	for lane := range spanLanes {
		all = span{min(all.least, least[lane]), max(all.most, most[lane]), all.differing | uint64(differing[lane])}
	}
	return all
}
