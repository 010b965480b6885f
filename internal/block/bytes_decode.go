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
	dst.Offsets = extend(dst.Offsets, n)
	ends, start := dst.Offsets[len(dst.Offsets)-n:], len(dst.Data)
	end, ok := locate(ends, codes, entries.Offsets, start)
	if !ok {
		return false
	}
	entries.Data = slices.Grow(entries.Data, 2*slack)
	dst.Data = slices.Grow(dst.Data, end-start+2*slack)[:end]
	gather(dst.Data, start, ends, entries.Data, codes)
	return true
}

// locate turns each code into the start of its entry, and fills ends with where
// the values end if they are laid out from the given position.
func locate(ends []uint32, codes []int64, offsets []uint32, at int) (end int, ok bool) {
	ends, entryEnds := ends[:len(codes)], offsets[1:]
	for i, code := range codes {
		if uint64(code) >= uint64(len(entryEnds)) {
			return 0, false
		}
		start := offsets[code]
		at += int(entryEnds[code] - start)
		ends[i], codes[i] = uint32(at), int64(start)
	}
	return at, at <= maxDataSize
}

// gather copies values from their starts in src. Both buffers have twice the slack.
func gather(dst []byte, at int, ends []uint32, src []byte, starts []int64) {
	in, out := memoryOf(src), memoryOf(dst)
	for i, end := range ends[:len(starts)] {
		// Wide moves cost less than a branch on the length of a short value.
		start := int(starts[i])
		*out.wide(at) = *in.wide(start)
		*out.wide(at + slack) = *in.wide(start + slack)
		if int(end)-at > 2*slack {
			copy(dst[at:end], src[start:])
		}
		at = int(end)
	}
}
