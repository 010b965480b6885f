//go:build !purego

package block

import "github.com/klauspost/cpuid/v2"

var hasBMI2 = cpuid.CPU.Supports(cpuid.BMI2)

//go:noescape
func encodeAbreastBMI2(t *symbolTable, out, in memory, streams *[abreast]stream, pageEnds *int64)

func (t *symbolTable) encodeAbreast(out, in memory, streams *[abreast]stream, pageEnds []int64) {
	if hasBMI2 {
		encodeAbreastBMI2(t, out, in, streams, &pageEnds[0])
	} else {
		t.encodeAbreastPortably(out, in, streams, pageEnds)
	}
}
