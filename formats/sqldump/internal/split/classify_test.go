package split

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestBothClassifiersMatchAPlainModel(t *testing.T) {
	const alphabet = "'\"`\\()-#/;$ a\x00\x7f\x80\xa7\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var block [blockBytes]byte
		for i := range block {
			block[i] = alphabet[random.IntN(len(alphabet))]
		}
		marks := newMarkSet(`'"`[random.IntN(2)], ";$/"[random.IntN(3)])
		mask := func(class string) (found uint64) {
			for i, c := range block {
				if strings.IndexByte(class, c) >= 0 {
					found |= 1 << i
				}
			}
			return found
		}
		want := masks{
			quotes: mask(string(marks[:1])), backslashes: mask(`\`), opens: mask("("), closes: mask(")"), dashes: mask("-"),
			stops: mask("`#/" + string(marks[1:])),
		}
		var native, portable masks
		classify(&block, &marks, &native)
		classifyPortable(&block, &marks, &portable)
		if native != want || portable != want {
			t.Fatalf("%q: got %x and %x, want %x", block, native, portable, want)
		}
	}
}
