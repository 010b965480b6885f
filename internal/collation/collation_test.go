package collation

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func mustLookup(t testing.TB, name string) *Collation {
	t.Helper()
	c, err := Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func mustCharset(t testing.TB, name string) *Charset {
	t.Helper()
	set, err := LookupCharset(name)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

var samplePieces = strings.Split("a|A|á|Ä|ä|å|æ|ae|aa|b|c|ch|Ch|č|d|dz|dž|e|é|e\u0301|h|i|I|ı|l|ll|lj|n|ñ|o|ö|oe|ø|s|ss|ß|u|ü|ue|y|z|Z|"+
	" | |  |\t|\n|\x00|\x01|\u00a0|_|\\|-|~|0|9|€|α|Ω|я|Ж|ё|й|א|ب|ก|เก|ข|เ|ເກ|ກ|ຂ|\uE000|가|l·|日|本|あ|ア|ー|한|😀|🍣|\uFFFD", "|")

// sampleTexts returns short texts that the set holds, many of them nearly equal.
func sampleTexts(r *rand.Rand, set *Charset, n int) [][]byte {
	pieces := slices.DeleteFunc(slices.Clone(samplePieces), func(p string) bool { return !set.Holds([]byte(p)) })
	texts := [][]byte{nil}
	for _, piece := range pieces {
		texts = append(texts, []byte(piece))
	}
	for len(texts) < n {
		text := slices.Clone(texts[r.IntN(len(texts))])
		if r.IntN(3) == 0 {
			text = append(text, ' ')
		}
		texts = append(texts, append(text, pieces[r.IntN(len(pieces))]...))
	}
	return texts
}

// sortByKeys sorts texts and returns their keys.
func sortByKeys(c *Collation, texts [][]byte) [][]byte {
	keyOf := map[string][]byte{}
	for _, text := range texts {
		keyOf[string(text)] = c.AppendKey(nil, text)
	}
	slices.SortFunc(texts, func(a, b []byte) int { return bytes.Compare(keyOf[string(a)], keyOf[string(b)]) })
	keys := make([][]byte, len(texts))
	for i, text := range texts {
		keys[i] = keyOf[string(text)]
	}
	return keys
}

// Vitess does not pad, so the texts are filled up with spaces for it, to equal weight.
func TestKeysAgreeWithVitess(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(catalog().collations)) {
		c, theirs := mustLookup(t, name), catalog().collations[name]
		if c.charset.IsBinary() || name == "utf16_bin" || name == "utf16le_bin" || !worthChecking(c) {
			continue // Vitess compares the bytes of UTF-16, and servers the code points
		}
		texts := sampleTexts(rand.New(rand.NewPCG(2, 2)), c.charset, 300)
		keys := sortByKeys(c, texts)
		for i, b := range texts[1:] {
			a := texts[i]
			x, y := c.charset.encode(nil, a), c.charset.encode(nil, b)
			for space := c.charset.encode(nil, []byte(" ")); c.padded; {
				excess := len(theirs.WeightString(nil, x, 0)) - len(theirs.WeightString(nil, y, 0))
				if excess == 0 {
					break
				} else if excess < 0 {
					x = append(x, space...)
				} else {
					y = append(y, space...)
				}
			}
			keyA, keyB := keys[i], keys[i+1]
			got, want := bytes.Compare(keyA, keyB), cmp.Compare(theirs.Collate(x, y, false), 0)
			if got != want || got != 0 && bytes.HasPrefix(keyB, keyA) {
				t.Errorf("%s: %q and %q have keys %x and %x, want sign %d", name, a, b, keyA, keyB, want)
				break
			}
		}
	}
}

func TestTablesAgreeWithWeighingWholeTexts(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for _, name := range []string{
		"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_unicode_ci", "utf8mb4_general_ci", "utf8mb4_bin",
		"uca1400_ai_cs", "utf8mb4_ru_0900_as_cs", "latin1_swedish_ci", "swe7_swedish_ci", "sjis_japanese_ci",
	} {
		c := mustLookup(t, name)
		for range 2000 {
			var text []byte
			for range r.IntN(12) {
				text = append(text, string(r.Int32N([]rune{0x21, 0x80, 0x80, 0x80, 0x600, 0x4000}[r.IntN(6)]))...)
			}
			if got, want := c.AppendKey([]byte("x"), text), c.appendWholeKey([]byte("x"), text); !bytes.Equal(got, want) {
				t.Fatalf("%s: %q has key %x, want %x", name, text, got, want)
			}
		}
	}
}

func TestNoASCIIContractionIsMissed(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for name := range catalog().collations {
		c := mustLookup(t, name)
		if !c.source.contextual || c.charset.name != "utf8mb4" {
			continue
		}
		for range 1500 {
			text := []byte{byte(r.IntN(0x80)), byte(r.IntN(0x80))}
			for range r.IntN(6) {
				text = append(text, "acdghjlnstyzACDHLSZ "[r.IntN(20)])
			}
			if got, want := c.AppendKey(nil, text), c.appendWholeKey(nil, text); !bytes.Equal(got, want) {
				t.Fatalf("%s: %q has key %x, want %x", name, text, got, want)
			}
		}
	}
}

// Keys go on disk. If this fails, say after an upgrade of Vitess, raise keyVersion.
func TestKeysAreThoseOfTheirVersion(t *testing.T) {
	hash := sha256.New()
	for _, name := range []string{
		"utf8mb4_0900_as_cs", "utf8mb4_general_ci", "utf8mb4_unicode_520_ci", "utf8mb4_bin", "latin1_swedish_ci", "uca1400_ai_ci",
	} {
		c := mustLookup(t, name)
		hash.Write([]byte(c.Version()))
		for r := rune(0); r < 0x20000; r += 1 + r/0x2000 {
			hash.Write(c.AppendKey(nil, []byte(" "+string(r))))
		}
	}
	if got := fmt.Sprintf("%.8x", hash.Sum(nil)); got != "8cde7f8d71c36548" {
		t.Errorf("the keys' fingerprint is now %s", got)
	}
}

func TestASCIIKeysTakeOneByteACharacter(t *testing.T) {
	text := []byte("The quick brown fox_42, (jumps) ~")
	for _, name := range []string{"utf8mb4_0900_ai_ci", "uca1400_ai_ci", "utf8_general_ci", "utf8mb4_bin", "latin1_swedish_ci", "binary"} {
		if key := mustLookup(t, name).AppendKey(nil, text); len(key) != len(text)+1 {
			t.Errorf("%s: %d bytes for %d characters", name, len(key), len(text))
		}
	}
}

func TestNames(t *testing.T) {
	for given, want := range map[string]string{
		"UTF8_General_CI": "utf8mb3_general_ci", "uca1400_ai_ci": "utf8mb4_uca1400_ai_ci", "gb18030_bin": "gb18030_bin",
	} {
		if got := mustLookup(t, given).Name(); got != want {
			t.Errorf("%s is called %s, want %s", given, got, want)
		}
	}
	for _, name := range []string{"", "utf8mb4", "latin1_uca1400_ai_ci", "uca1400_klingon_ai_ci", "binary_bin", "latin1_myanmar_ci"} {
		if _, err := Lookup(name); err == nil {
			t.Errorf("%q was found", name)
		}
	}
	if name, err := Default("utf8mb4", false); name != "utf8mb4_0900_ai_ci" || err != nil {
		t.Errorf("MySQL's default is %s, %v", name, err)
	}
	if err := mustLookup(t, "tis620_thai_ci").Sortable(); err == nil || !strings.Contains(err.Error(), "tis620_thai_ci") {
		t.Errorf("tis620_thai_ci gives %v", err)
	}
}

func TestUncertain(t *testing.T) {
	for text, want := range map[string]bool{"plain": false, "é日😀한": false, "🥰": true, "и\u0306": true, "col·legi": true} {
		if got := mustLookup(t, "uca1400_ai_ci").Uncertain([]byte(text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
		if mustLookup(t, "utf8mb4_0900_ai_ci").Uncertain([]byte(text)) {
			t.Errorf("%q is uncertain under MySQL's own weights", text)
		}
	}
}

func BenchmarkAppendKey(b *testing.B) {
	for _, name := range []string{"utf8mb4_0900_ai_ci", "utf8mb4_general_ci", "utf8mb4_0900_as_cs", "utf8mb4_czech_ci"} {
		for script, text := range map[string]string{"ascii": "Georgi Facello 1", "cyrillic": "Георгий Фачелло1"} {
			b.Run(name+"/"+script, func(b *testing.B) {
				c, text, key := mustLookup(b, name), []byte(text), []byte(nil)
				for b.Loop() {
					key = c.AppendKey(key[:0], text)
				}
			})
		}
	}
}
