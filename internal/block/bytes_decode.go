package block

import (
	"math"
	"slices"

	"github.com/pbxtload/pbxtload/schema"
)

// decodeBytes appends n values, one or more, and reports whether body was sound.
func decodeBytes(dst *schema.Vector, n int, id codec, body []byte, s *scratch) bool {
	c := cursor{rest: body}
	if id == bytesDictionary {
		var d stringDictionary
		d.read(&c, n)
		return !c.failed && d.decode(dst, n, s)
	}
	var offsets delta
	if offsets.read(&c, n+1); c.failed {
		return false
	}
	lengths := sized(&s.steps, n)
	offsets.steps.unpack(lengths)
	size, ok := appendLengths(dst, lengths)
	if !ok {
		return false
	}
	data, ok := appendData(dst.Data, 0, size, id, c.rest)
	if ok {
		dst.Data = data
	}
	return ok
}

// appendLengths adds the offsets of values that are yet to be added to dst.Data,
// and returns their size.
func appendLengths(dst *schema.Vector, lengths []int64) (size int, ok bool) {
	dst.Offsets = extend(dst.Offsets, len(lengths))
	offsets := dst.Offsets[len(dst.Offsets)-len(lengths):][:len(lengths)]
	end, seen := int64(len(dst.Data)), int64(0)
	for i, length := range lengths {
		end += length
		seen |= length
		offsets[i] = uint32(end)
	}
	return int(end) - len(dst.Data), uint64(seen) <= maxDataSize && end <= maxDataSize
}

// appendBytesAt appends value i of n.
func appendBytesAt(dst []byte, i, n int, id codec, body []byte) (out []byte, ok bool) {
	c := cursor{rest: body}
	if id == bytesDictionary {
		var d stringDictionary
		if d.read(&c, n); c.failed {
			return nil, false
		}
		code, ok := wordAt(i, n, d.codesID, d.codes)
		if !ok || uint64(code) >= uint64(d.count) {
			return nil, false
		}
		return appendBytesAt(dst, int(code), d.count, d.entriesID, d.entries)
	}
	var offsets delta
	if offsets.read(&c, n+1); c.failed {
		return nil, false
	}
	start, length := offsets.at(i), offsets.steps.at(i)
	if uint64(start|length) > maxDataSize {
		return nil, false
	}
	return appendData(dst, int(start), int(start+length), id, c.rest)
}

// appendData appends a range of the bytes that the values make when joined.
func appendData(dst []byte, from, to int, id codec, body []byte) (out []byte, ok bool) {
	switch {
	case from == to:
		return dst, true
	case id == bytesRaw && to <= len(body):
		return append(dst, body[from:to]...), true
	case id == bytesSymbols:
		return appendFromSymbols(dst, from, to, body)
	case id == bytesZstd:
		return appendFromZstd(dst, from, to, body)
	}
	return nil, false
}

// stringDictionary reads what appendStringDictionary wrote.
type stringDictionary struct {
	count              int
	codesID, entriesID codec
	codes, entries     []byte
}

func (d *stringDictionary) read(c *cursor, n int) {
	d.count = c.count(n)
	d.codesID, d.entriesID = codec(c.byte()), codec(c.byte())
	d.codes = c.take(c.count(math.MaxUint16))
	d.entries = c.rest
	c.failed = c.failed || d.entriesID == bytesDictionary
}

func (d *stringDictionary) decode(dst *schema.Vector, n int, s *scratch) bool {
	codes, entries := sized(&s.stringCodes, n), &s.strings
	entries.Reset(false)
	if !decodeWords(codes, d.codesID, d.codes, s) || !decodeBytes(entries, d.count, d.entriesID, d.entries, s) {
		return false
	}
	starts, ends := entries.Offsets[:d.count], entries.Offsets[1:][:d.count]
	dst.Offsets = extend(dst.Offsets, n)
	offsets, end := dst.Offsets[len(dst.Offsets)-n:][:len(codes)], len(dst.Data)
	for i, code := range codes {
		if uint64(code) >= uint64(len(starts)) {
			return false
		}
		end += int(ends[code] - starts[code])
		offsets[i] = uint32(end)
	}
	if end > maxDataSize {
		return false
	}
	entries.Data = slices.Grow(entries.Data, 2*slack)
	at := len(dst.Data)
	dst.Data = slices.Grow(dst.Data, end-at+2*slack)[:end]
	in, out := memoryOf(entries.Data), memoryOf(dst.Data)
	for i, code := range codes {
		// Two wide moves cost less than a branch on the length of a short value.
		start, next := int(starts[code]), int(offsets[i])
		*out.wide(at), *out.wide(at + slack) = *in.wide(start), *in.wide(start + slack)
		if next-at > 2*slack {
			copy(dst.Data[at:next], entries.Data[start:])
		}
		at = next
	}
	return true
}
