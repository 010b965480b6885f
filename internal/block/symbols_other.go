//go:build !amd64 || purego

package block

func (t *symbolTable) encodeAbreast(out, in memory, streams *[abreast]stream, pageEnds []int64) {
	t.encodeAbreastPortably(out, in, streams, pageEnds)
}
