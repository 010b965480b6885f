//go:build !purego

package block

import "golang.org/x/sys/cpu"

//go:noescape
func encodeAbreastBMI2(t *symbolTable, out, in memory, streams *[abreast]stream, pageEnds *int64)

func (t *symbolTable) encodeAbreast(out, in memory, streams *[abreast]stream, pageEnds []int64) {
	if cpu.X86.HasBMI2 {
		encodeAbreastBMI2(t, out, in, streams, &pageEnds[0])
	} else {
		t.encodeAbreastPortably(out, in, streams, pageEnds)
	}
}
