package mysql

import (
	"math/rand/v2"
	"testing"

	"golang.org/x/text/encoding/charmap"

	"github.com/pbxtload/pbxtload/schema"
)

func TestTextIsSentInLatin1(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var values, scratch schema.Vector
	for rows := range 200 {
		values.Reset(false)
		for range rows {
			var letters []rune
			for range r.IntN(4) * r.IntN(30) {
				letters = append(letters, []rune("abcdefghijklmnopqrstuvwxyz\x00\téÿ€œ")[r.IntN(27+rows%6)])
			}
			values.AppendBytes([]byte(string(letters)))
		}
		got := inLatin1(&values, &scratch)
		for row := range rows {
			if want, err := charmap.Windows1252.NewEncoder().Bytes(values.Bytes(row)); err != nil || got.Len() != rows || string(got.Bytes(row)) != string(want) {
				t.Fatalf("%q became %q: %v", values.Bytes(row), got.Bytes(row), err)
			}
		}
	}
}
