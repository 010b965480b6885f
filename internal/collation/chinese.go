package collation

import (
	_ "embed"
	"encoding/binary"
	"strings"
	"sync"
	"unicode/utf8"
)

// gbkOrder has the two-byte codes of gbk, as a server sorts them under gbk_chinese_ci: mostly
// by pinyin. TestChineseOrder checks it, and with -update writes it.
//
//go:embed gbk_order.bin
var gbkOrder []byte

var gbkWeights = sync.OnceValue(func() *[planeSize]uint16 {
	weights := new([planeSize]uint16)
	for at := 0; at < len(gbkOrder); at += 2 {
		weights[binary.BigEndian.Uint16(gbkOrder[at:])] = uint16(0x8100 + at/2)
	}
	return weights
})

// chineseSource is gbk_chinese_ci or big5_chinese_ci, which Vitess lacks. The latter follows its
// codes, as a server's comparisons and indexes do; its WEIGHT_STRING counts strokes instead.
func chineseSource(name string, set *Charset) *source {
	oddities := map[byte]byte{'[': '\\', '\\': ']', ']': '[', '~': 'Y'}
	if set.name == "big5" {
		oddities['`'] = 'E'
	}
	weigh := func(dst, encoded []byte) []byte {
		for len(encoded) > 0 {
			first := encoded[0]
			switch {
			case oddities[first] != 0:
				dst, encoded = append(dst, 0, oddities[first]), encoded[1:]
			case first < utf8.RuneSelf:
				dst, encoded = append(dst, 0, strings.ToUpper(string(rune(first)))[0]), encoded[1:]
			case set.name == "gbk":
				dst, encoded = binary.BigEndian.AppendUint16(dst, gbkWeights()[binary.BigEndian.Uint16(encoded)]), encoded[2:]
			default:
				dst, encoded = append(dst, encoded[:2]...), encoded[2:]
			}
		}
		return dst
	}
	return &source{name: name, charset: set, weigh: weigh, wide: true, levels: 1}
}
