package block

import "github.com/pbxtload/pbxtload/internal/simd"

// stride is the distance between checkpoints, and so bounds the steps that one
// lookup adds up.
const stride = 32

// checkpointCount returns how many of n words are stored whole. With a constant
// step the first is enough.
func checkpointCount(n int, steps frame) int {
	if steps.width == 0 {
		return 1
	}
	return (n + stride - 1) / stride
}

// appendDelta appends items less origin, given their steps and a frame for those.
func appendDelta[T int64 | uint32](dst []byte, items []T, origin T, steps []int64, f frame, s *scratch) []byte {
	checkpoints := sized(&s.checkpoints, checkpointCount(len(items), f))
	for i := range checkpoints {
		checkpoints[i] = int64(items[i*stride] - origin)
	}
	return appendTight(appendPacked(dst, steps, f), checkpoints)
}

// delta reads what appendDelta wrote.
type delta struct{ steps, checkpoints packed }

func (d *delta) read(c *cursor, n int) {
	d.steps.read(c, n-1)
	d.checkpoints.read(c, checkpointCount(n, d.steps.frame))
}

func (d *delta) at(i int) int64 {
	checkpoint := i / stride
	if d.steps.width == 0 {
		checkpoint = 0
	}
	return d.checkpoints.at(checkpoint) + d.steps.sum(checkpoint*stride, i)
}

func (d *delta) unpack(dst []int64) {
	d.steps.unpack(dst[1:])
	dst[0] = d.checkpoints.at(0)
	simd.Accumulate(dst)
}
