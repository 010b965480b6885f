package collation

import (
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// span is the character codes from first to last.
type span struct{ first, last int }

func inSpans(spans []span, code int) bool {
	for _, s := range spans {
		if code >= s.first && code <= s.last {
			return true
		}
	}
	return false
}

// tableCodec is a set of one- and two-byte characters that Vitess lacks. It is cut
// out of the web's larger set of the same name.
type tableCodec struct {
	web encoding.Encoding
	// leads and trails are the first and second bytes of two-byte characters.
	leads, trails []span
	// absent is the codes that only the web's set has.
	absent []span
	// own is the codes to which a server gives another character.
	own map[int]rune

	once             sync.Once
	decoded, encoded *[planeSize]uint16
}

func tableCodecs() map[string]codec {
	return map[string]codec{
		"gbk": &tableCodec{
			web:   simplifiedchinese.GBK,
			leads: []span{{0x81, 0xFE}}, trails: []span{{0x40, 0x7E}, {0x80, 0xFE}},
		},
		"big5": &tableCodec{
			web:   traditionalchinese.Big5,
			leads: []span{{0xA1, 0xF9}}, trails: []span{{0x40, 0x7E}, {0xA1, 0xFE}},
		},
		"tis620": &tableCodec{web: charmap.Windows874},
	}
}

func (t *tableCodec) build() {
	t.decoded, t.encoded = new([planeSize]uint16), new([planeSize]uint16)
	decoder := t.web.NewDecoder()
	for code := utf8.RuneSelf; code < planeSize; code++ {
		if r := t.character(decoder, code); r != 0 {
			t.decoded[code], t.encoded[r] = uint16(r), uint16(code)
		}
	}
}

// character returns what a code above ASCII stands for, or 0.
func (t *tableCodec) character(decoder *encoding.Decoder, code int) rune {
	if r, ok := t.own[code]; ok {
		return r
	}
	src := []byte{byte(code >> 8), byte(code)}
	switch {
	case inSpans(t.absent, code):
		return 0
	case code <= 0xFF && t.leads == nil:
		src = src[1:]
	case !t.isPair(src):
		return 0
	}
	text, err := decoder.Bytes(src)
	r, size := utf8.DecodeRune(text)
	if err != nil || size != len(text) || r >= utf8.RuneError {
		return 0
	}
	return r
}

func (t *tableCodec) isPair(src []byte) bool {
	return len(src) > 1 && inSpans(t.leads, int(src[0])) && inSpans(t.trails, int(src[1]))
}

func (t *tableCodec) DecodeRune(src []byte) (r rune, width int, ok bool) {
	t.once.Do(t.build)
	code, width := int(src[0]), 1
	if code < utf8.RuneSelf {
		return rune(code), 1, true
	}
	if t.isPair(src) {
		code, width = code<<8|int(src[1]), 2
	}
	return rune(t.decoded[code]), width, t.decoded[code] != 0
}

func (t *tableCodec) EncodeRune(dst []byte, r rune) int {
	t.once.Do(t.build)
	switch {
	case r < utf8.RuneSelf:
		dst[0] = byte(r)
		return 1
	case r >= planeSize || t.encoded[r] == 0:
		return -1
	case t.encoded[r] <= 0xFF:
		dst[0] = byte(t.encoded[r])
		return 1
	default:
		dst[0], dst[1] = byte(t.encoded[r]>>8), byte(t.encoded[r])
		return 2
	}
}

func (t *tableCodec) MaxWidth() int {
	if t.leads == nil {
		return 1
	}
	return 2
}

func (t *tableCodec) SupportsSupplementaryChars() bool { return false }
