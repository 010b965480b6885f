package collation

import (
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

func TestToUTF8(t *testing.T) {
	for _, c := range []struct {
		set, src, want string
		ok             bool
	}{
		{"latin1", "a\x80\x81\xe9", "a€\u0081é", true},
		{"utf8", "é😀", "é????", false},
		{"utf8mb4", "é😀\xff", "é😀?", false},
		{"utf16", "\x00a\xd8\x3d\xde\x00", "a😀", true},
		{"utf32", "\x00\x00\x00a\x00", "a?", false},
		{"sjis", "\x95\x5c'\x95", "表'?", false},
		{"gb18030", "\x94\x39\xfc\x36", "😀", true},
		{"binary", "\xff\x00", "\xff\x00", true},
	} {
		if got, ok := mustCharset(t, c.set).ToUTF8([]byte(">"), []byte(c.src)); string(got) != ">"+c.want || ok != c.ok {
			t.Errorf("%s %q: got %q, %v", c.set, c.src, got, ok)
		}
	}
}

func TestFit(t *testing.T) {
	const text = "abcdefgh[é€日😀"
	for _, c := range []struct {
		set, want string
		size      int
	}{
		{"utf8mb4", text, 21}, {"utf8mb3", "abcdefgh[é€日?", 18}, {"latin1", "abcdefgh[é€??", 13},
		{"ascii", "abcdefgh[????", 13}, {"swe7", "abcdefgh?é???", 13}, {"gbk", "abcdefgh[é?日?", 15},
		{"ucs2", "abcdefgh[é€日?", 26}, {"utf16", text, 28},
	} {
		set := mustCharset(t, c.set)
		got, ok := set.Fit(nil, []byte(text))
		if size := set.EncodedLen([]byte(text)); string(got) != c.want || size != c.size ||
			ok != (c.want == text) || ok != set.Holds([]byte(text)) {
			t.Errorf("%s: got %q, %v, %d bytes", c.set, got, ok, size)
		}
	}
}

func TestCharLenSkipsATrailingBackslashButNoQuote(t *testing.T) {
	for _, name := range []string{"sjis", "cp932", "gbk", "gb18030", "big5"} {
		set := mustCharset(t, name)
		if !set.HasASCIITrailBytes() || set.CharLen([]byte("\xe0\\'")) != 2 || set.CharLen([]byte("\xe0'..")) != 1 {
			t.Errorf("%s is wrong", name)
		}
	}
}

func TestAnyBytesAreSafe(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for name, set := range catalog().charsets {
		collation, _ := Default(name, false)
		c := mustLookup(t, collation)
		for range 2000 {
			src := make([]byte, r.IntN(7))
			for i := range src {
				src[i] = byte(r.Uint32())
			}
			text, _ := set.ToUTF8(nil, src)
			if !set.IsBinary() && !utf8.Valid(text) || len(c.AppendKey(nil, src)) == 0 {
				t.Fatalf("%s: %x gives %q", name, src, text)
			}
		}
	}
}
