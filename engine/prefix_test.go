package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/pbxtload/pbxtload/schema"
)

func TestAPrefixCountsCharactersOfTextAndBytesOfOthers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var whole, text, binary schema.Vector
	whole.Reset(false)
	for range 5000 {
		var letters []rune
		for range r.IntN(12) {
			letters = append(letters, []rune("abcdefghijklmnopqrstuvwxyzé日😀")[r.IntN(29)])
		}
		if r.IntN(20) == 0 {
			whole.AppendNull()
		} else {
			whole.AppendBytes([]byte(string(letters)))
		}
	}
	for _, n := range []int{1, 4, 11, 50} {
		new(cutter).setLeading(&text, &whole, n, true)
		new(cutter).setLeading(&binary, &whole, n, false)
		for row := range whole.Len() {
			value := string(whole.Bytes(row))
			letters := []rune(value)
			if string(text.Bytes(row)) != string(letters[:min(n, len(letters))]) || string(binary.Bytes(row)) != value[:min(n, len(value))] ||
				text.IsNull(row) != whole.IsNull(row) {
				t.Fatalf("%d of %q: got %q and %q", n, value, text.Bytes(row), binary.Bytes(row))
			}
		}
	}
}
