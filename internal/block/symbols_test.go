package block

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBothWaysToEncodeSymbolsAgree(t *testing.T) {
	const pages, each = 20, 20 / abreast * symbolPageSize
	r := rand.New(rand.NewPCG(5, 6))
	table := learn([]byte(phrase(r, 5000)))
	for range 50 {
		data := []byte(phrase(r, r.IntN(300)) + noise(r, r.IntN(900)) + phrase(r, 3000))
		var streams [2][abreast]stream
		var codes [2][2 * pages * symbolPageSize]byte
		var ends [2][pages]int64
		for i := range abreast {
			streams[0][i] = stream{i * each, (i + 1) * each, 2 * i * each}
		}
		streams[1] = streams[0]
		table.encodeAbreast(memoryOf(codes[0][:]), memoryOf(data), &streams[0], ends[0][:])
		table.encodeAbreastPortably(memoryOf(codes[1][:]), memoryOf(data), &streams[1], ends[1][:])
		if streams[0] != streams[1] || ends[0] != ends[1] || !bytes.Equal(codes[0][:], codes[1][:]) || slices.Max(ends[0][:]) == 0 {
			t.Fatalf("%q: the streams stop at %v and at %v", data, streams[0], streams[1])
		}
	}
}
