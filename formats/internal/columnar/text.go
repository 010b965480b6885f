package columnar

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/pbxtload/pbxtload/internal/display"
	"github.com/pbxtload/pbxtload/internal/limits"
	"github.com/pbxtload/pbxtload/internal/value"
	"github.com/pbxtload/pbxtload/schema"
)

func appendWord(dst []byte, t schema.Type, word int64) []byte {
	return t.AppendExact(dst, &schema.Vector{Ints: []int64{word}}, 0)
}

// appendText appends the exact text of raw value i.
func (t *Type) appendText(dst []byte, raw *schema.Vector, i int) []byte {
	switch t.Kind {
	case Bool, Int:
		return appendWord(dst, schema.Type{Kind: schema.BigInt, Unsigned: t.Unsigned}, raw.Ints[i]&t.mask())
	case Half, Float:
		return appendWord(dst, schema.Type{Kind: schema.Float}, int64(math.Float32bits(float32(t.float(raw, i)))))
	case Double:
		return appendWord(dst, schema.Type{Kind: schema.Double}, raw.Ints[i])
	case Decimal:
		return t.appendDecimal(dst, raw, i)
	case Date:
		return appendWord(dst, schema.Type{Kind: schema.Date}, packDays(raw.Ints[i]))
	case Time:
		seconds, nanos := t.instant(raw, i)
		return appendClock(dst, seconds, nanos, scaleFor(nanos))
	case Timestamp:
		seconds, nanos := t.instant(raw, i)
		return appendInstant(dst, seconds, nanos, scaleFor(nanos))
	case UUID:
		return appendUUID(dst, raw.Bytes(i))
	case Interval:
		parts, read := raw.Bytes(i), binary.LittleEndian.Uint32
		return AppendInterval(dst, int64(read(parts)), int64(read(parts[4:])), int64(read(parts[8:]))*1e6)
	default:
		return append(dst, raw.Bytes(i)...)
	}
}

// mask returns the bits of a raw word that count.
func (t *Type) mask() int64 {
	if t.Kind == Float || t.Unsigned && t.Bits <= 32 {
		return math.MaxUint32
	}
	return -1
}

// float returns raw value i of a Half, Float or Double.
func (t *Type) float(raw *schema.Vector, i int) float64 {
	switch t.Kind {
	case Half:
		return halfFloat(binary.LittleEndian.Uint16(raw.Bytes(i)))
	case Float:
		return float64(math.Float32frombits(uint32(raw.Ints[i])))
	default:
		return math.Float64frombits(uint64(raw.Ints[i]))
	}
}

func halfFloat(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	default:
		return math.NaN()
	}
}

// bigEndianWord reads a two's complement number, if it fits a word.
func bigEndianWord(number []byte) (word int64, ok bool) {
	if len(number) == 0 {
		return 0, true
	}
	word = int64(int8(number[0]))
	for _, next := range number[1:] {
		if word<<8>>8 != word {
			return 0, false
		}
		word = word<<8 | int64(next)
	}
	return word, true
}

// unscaled returns raw value i of a Decimal without its point, if it fits a word.
func (t *Type) unscaled(raw *schema.Vector, i int) (int64, bool) {
	if t.InBytes {
		return bigEndianWord(raw.Bytes(i))
	}
	return raw.Ints[i], true
}

func (t *Type) appendDecimal(dst []byte, raw *schema.Vector, i int) []byte {
	start := len(dst)
	if word, ok := t.unscaled(raw, i); ok {
		dst = strconv.AppendInt(dst, word, 10)
	} else {
		encoded := raw.Bytes(i)
		number := new(big.Int).SetBytes(encoded)
		if encoded[0] >= 0x80 {
			number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(encoded))))
		}
		dst = number.Append(dst, 10)
	}
	if dst[start] == '-' {
		start++
	}
	if t.Scale <= 0 {
		for zeros := -t.Scale; zeros > 0 && dst[start] != '0'; zeros-- {
			dst = append(dst, '0')
		}
		return dst
	}
	for len(dst)-start <= t.Scale {
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-t.Scale, '.')
}

func appendUUID(dst, id []byte) []byte {
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
	}
	return hex.AppendEncode(dst, id)
}

// AppendInterval appends the JSON of a calendar interval.
func AppendInterval(dst []byte, months, days, nanos int64) []byte {
	return fmt.Appendf(dst, `{"months":%d,"days":%d,"nanoseconds":%d}`, months, days, nanos)
}

// ErrTooLong is the error for a value beyond limits.ValueBytes.
var ErrTooLong = fmt.Errorf("a value is longer than the limit of %d MiB", limits.ValueBytes>>20)

// AppendJSON appends raw value i as it stands inside a nested column. Numbers keep their
// digits; binary values are base64; NaN, infinities and all else are strings.
func (t *Type) AppendJSON(dst []byte, raw *schema.Vector, i int) ([]byte, error) {
	switch {
	case t.Kind == Null:
		return append(dst, "null"...), nil
	case t.Kind == Bool:
		return strconv.AppendBool(dst, raw.Ints[i] != 0), nil
	case t.isText():
		if !utf8.Valid(raw.Bytes(i)) {
			return nil, errors.New("the nested string " + display.Excerpt(raw.Bytes(i)) + " is not UTF-8, so JSON cannot hold it")
		}
		return value.AppendJSONString(dst, raw.Bytes(i)), nil
	case t.Kind == Binary:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw.Bytes(i)), '"'), nil
	case t.isExact(), t.Kind == Interval, t.isFloat() && math.Abs(t.float(raw, i)) <= math.MaxFloat64:
		return t.appendText(dst, raw, i), nil
	default:
		return append(t.appendText(append(dst, '"'), raw, i), '"'), nil
	}
}

// EndKey makes the JSON value at dst[start:] the key of an object, and appends a colon.
func EndKey(dst []byte, start int) []byte {
	if dst[start] != '"' {
		dst = value.AppendJSONString(dst[:start], slices.Clone(dst[start:]))
	}
	return append(dst, ':')
}
