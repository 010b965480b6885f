package sorting

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"net/netip"

	"github.com/pbxtload/pbxtload/internal/collation"
	"github.com/pbxtload/pbxtload/schema"
)

// bytesKey returns the function that appends the prefix-free key of a value held as bytes.
func bytesKey(t *schema.Type) (func(dst, value []byte) []byte, error) {
	switch {
	case t.IsText() && t.Collation != "":
		c, err := collation.Lookup(t.Collation)
		if err != nil {
			return nil, err
		}
		return c.AppendKey, c.Sortable()
	case t.Kind == schema.Decimal:
		return appendDecimalKey, nil
	case t.Kind == schema.DateTime, t.Kind == schema.Timestamp:
		return appendDateTimeKey, nil
	case t.Kind == schema.Inet4, t.Kind == schema.Inet6:
		return appendAddressKey, nil
	case t.Kind == schema.UUID:
		return appendUUIDKey, nil
	default:
		return collation.AppendBinaryKey, nil
	}
}

// appendDecimalKey writes the sign, the count of whole digits, and the digits.
func appendDecimalKey(dst, text []byte) []byte {
	const negativeTag, positiveTag = 0, 1
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	whole, fraction = bytes.TrimLeft(whole, "0"), bytes.TrimRight(fraction, "0")
	start := len(dst)
	dst = append(dst, positiveTag)
	for count := len(whole); count >= 0; count -= 0xFF {
		dst = append(dst, byte(min(count, 0xFF)))
	}
	dst = append(append(append(dst, whole...), fraction...), 0)
	if negative && len(whole)+len(fraction) > 0 {
		dst[start] = negativeTag
		invertBytes(dst[start+1:])
	}
	return dst
}

// appendDateTimeKey writes the year as a number, since it can be long or negative.
// The rest of the text has a fixed layout.
func appendDateTimeKey(dst, text []byte) []byte {
	yearEnd := min(1, len(text))
	for yearEnd < len(text) && text[yearEnd] != '-' {
		yearEnd++
	}
	return collation.AppendBinaryKey(appendDecimalKey(dst, text[:yearEnd]), text[yearEnd:])
}

// The first byte of the key of an address or UUID. No parser lets a malformed one
// through, but it would still keep a key of its own.
const (
	malformedTag  = 0
	wellFormedTag = 1
)

func appendAddressKey(dst, text []byte) []byte {
	address, err := netip.ParseAddr(string(text))
	if err != nil {
		return collation.AppendBinaryKey(append(dst, malformedTag), text)
	}
	raw := address.As16()
	return append(append(dst, wellFormedTag), raw[:]...)
}

// appendUUIDKey follows MariaDB, which compares the five groups of a UUID of
// version 1 to 5 from last to first.
func appendUUIDKey(dst, text []byte) []byte {
	raw, ok := parseUUID(text)
	if !ok {
		return collation.AppendBinaryKey(append(dst, malformedTag), text)
	}
	dst = append(dst, wellFormedTag)
	// The last byte keeps a reversed UUID apart from a plain one with the same bytes.
	if raw[6] < 0x01 || raw[6] > 0x5F || raw[8] < 0x80 {
		return append(append(dst, raw[:]...), 0)
	}
	dst = append(append(dst, raw[10:]...), raw[8], raw[9], raw[6], raw[7], raw[4], raw[5])
	return append(binary.BigEndian.AppendUint32(dst, binary.BigEndian.Uint32(raw[:])), 1)
}

func parseUUID(text []byte) (raw [16]byte, ok bool) {
	if len(text) != 36 {
		return raw, false
	}
	var digits [32]byte
	n := 0
	for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
		n += copy(digits[n:], group)
	}
	_, err := hex.Decode(raw[:], digits[:])
	return raw, err == nil
}
