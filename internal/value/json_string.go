package value

import (
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The letters of JSON's short escapes, and what they stand for.
const (
	escapeLetters = `"\bfnrt`
	escapedBytes  = "\"\\\b\f\n\r\t"
)

var needsEscape = func() (table [256]bool) {
	for c := range table {
		table[c] = c < ' ' || c == '"' || c == '\\'
	}
	return table
}()

func plainRun(text []byte) int {
	for i, c := range text {
		if needsEscape[c] {
			return i
		}
	}
	return len(text)
}

// AppendJSONString appends UTF-8 text in quotes, escaping no more than JSON requires.
func AppendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for {
		run := plainRun(text)
		dst = append(dst, text[:run]...)
		if run == len(text) {
			return append(dst, '"')
		}
		if short := strings.IndexByte(escapedBytes, text[run]); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), text[run:run+1])
		}
		text = text[run+1:]
	}
}

// string rewrites a string, and leaves it decoded at the end of keys.
func (w *jsonWriter) string() bool {
	if !w.next(`"`) {
		return false
	}
	start := len(w.keys)
	for {
		run := plainRun(w.in)
		w.keys, w.in = append(w.keys, w.in[:run]...), w.in[run:]
		if w.in.skip(`"`) {
			w.out = AppendJSONString(w.out, w.keys[start:])
			return true
		}
		r, ok := w.escape()
		if !ok {
			return false
		}
		w.keys = utf8.AppendRune(w.keys, r)
	}
}

func (w *jsonWriter) escape() (rune, bool) {
	if len(w.in) < 2 || w.in[0] != '\\' {
		return 0, false
	}
	if short := strings.IndexByte(escapeLetters+"/", w.in[1]); short >= 0 {
		w.in = w.in[2:]
		return rune((escapedBytes + "/")[short]), true
	}
	r, ok := w.codeUnit()
	if !ok || !utf16.IsSurrogate(r) {
		return r, ok
	}
	low, ok := w.codeUnit()
	r = utf16.DecodeRune(r, low)
	return r, ok && r != utf8.RuneError
}

func (w *jsonWriter) codeUnit() (rune, bool) {
	const length = len(`\u0000`)
	var unit [2]byte
	if len(w.in) < length || string(w.in[:2]) != `\u` {
		return 0, false
	}
	_, err := hex.Decode(unit[:], w.in[2:length])
	w.in = w.in[length:]
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}
