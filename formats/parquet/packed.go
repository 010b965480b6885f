package parquet

import (
	"encoding/binary"
	"errors"
	"math"
)

// loadBits returns at least 57 bits from that bit on, with zeros past the end of data.
func loadBits(data []byte, bit int) uint64 {
	if at := bit >> 3; at+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[at:]) >> (bit & 7)
	}
	var tail [8]byte
	copy(tail[:], data[min(bit>>3, len(data)):])
	return binary.LittleEndian.Uint64(tail[:]) >> (bit & 7)
}

// unpack fills dst with numbers of up to 56 bits, the first of which starts at that bit.
func unpack[T uint32 | int64](dst []T, data []byte, bit, width int) {
	mask, i := uint64(1)<<width-1, 0
	if width <= 14 { // one load holds four
		for shift := width & 63; i+4 <= len(dst) && bit>>3+8 <= len(data); i, bit = i+4, bit+4*width {
			bits, four := binary.LittleEndian.Uint64(data[bit>>3:])>>(bit&7), dst[i:i+4:i+4]
			four[0], bits = T(bits&mask), bits>>shift
			four[1], bits = T(bits&mask), bits>>shift
			four[2], four[3] = T(bits&mask), T(bits>>shift&mask)
		}
	}
	for ; i < len(dst) && bit>>3+8 <= len(data); i, bit = i+1, bit+width {
		dst[i] = T(binary.LittleEndian.Uint64(data[bit>>3:]) >> (bit & 7) & mask)
	}
	for ; i < len(dst); i, bit = i+1, bit+width {
		dst[i] = T(loadBits(data, bit) & mask)
	}
}

// hybrid decodes runs that are either one repeated number or bit-packed numbers.
type hybrid struct {
	data  []byte // after the current run
	width int

	left     int // numbers in the current run
	isPacked bool
	repeated uint32
	packed   []byte
	bit      int
}

// packedRun returns a decoder of count numbers with no header.
func packedRun(data []byte, width, count int) hybrid {
	return hybrid{width: width, left: count, isPacked: true, packed: data}
}

// highBitsFirst returns a decoder of the deprecated BIT_PACKED encoding.
func highBitsFirst(data []byte, width, count int) hybrid {
	turned := make([]byte, len(data))
	for bit := range count * width {
		to := bit - bit%width + width - 1 - bit%width
		turned[to>>3] |= data[bit>>3] >> (7 - bit&7) & 1 << (to & 7)
	}
	return packedRun(turned, width, count)
}

func (h *hybrid) nextRun() error {
	header, size := binary.Uvarint(h.data)
	if size <= 0 || header > math.MaxUint32 {
		return errShortPage
	}
	h.data, h.left, h.isPacked = h.data[size:], int(header>>1), header&1 != 0
	if h.isPacked {
		size = min(h.left*h.width, len(h.data)) // some writers leave out the last group's padding
		if h.left *= 8; h.width > 0 {
			h.left = size * 8 / h.width
		}
		h.packed, h.bit = h.data, 0
	} else {
		if size = (h.width + 7) / 8; size > len(h.data) {
			return errShortPage
		}
		h.repeated = uint32(loadBits(h.data, 0) & (1<<(8*size) - 1))
	}
	h.data = h.data[size:]
	return nil
}

func (h *hybrid) read(dst []uint32) error {
	for len(dst) > 0 {
		if h.left == 0 {
			if err := h.nextRun(); err != nil {
				return err
			}
		}
		run := dst[:min(h.left, len(dst))]
		if h.isPacked {
			unpack(run, h.packed, h.bit, h.width)
		} else {
			repeated := h.repeated
			for i := range run {
				run[i] = repeated
			}
		}
		h.left, h.bit, dst = h.left-len(run), h.bit+len(run)*h.width, dst[len(run):]
	}
	return nil
}

func (h *hybrid) skip(n int) error {
	for n > h.left {
		n -= h.left
		if err := h.nextRun(); err != nil {
			return err
		}
	}
	h.left, h.bit = h.left-n, h.bit+n*h.width
	return nil
}

// skipRepeats passes over the next n numbers if they are one run of that number.
func (h *hybrid) skipRepeats(n int, number uint32) bool {
	if h.isPacked || h.left < n || h.repeated != number {
		return false
	}
	h.left -= n
	return true
}

var errDelta = errors.New("a page's deltas are damaged")

// deltas decodes DELTA_BINARY_PACKED: blocks of bit-packed differences.
type deltas struct {
	data                []byte // after the current miniblock
	perBlock, perPacked int    // miniblocks in a block; numbers in a miniblock
	left                int
	started             bool
	last                int64

	least      int64
	widths     []byte // of the block's remaining miniblocks
	packed     []byte
	width, bit int
	packedLeft int
}

func newDeltas(data []byte) (deltas, error) {
	const maxBlock = 1 << 24
	var header [3]uint64
	for i := range header {
		number, size := binary.Uvarint(data)
		if size <= 0 || number > math.MaxInt32 {
			return deltas{}, errDelta
		}
		header[i], data = number, data[size:]
	}
	block, miniblocks := int(header[0]), int(header[1])
	first, size := binary.Varint(data)
	if size <= 0 || block == 0 || block > maxBlock || miniblocks == 0 || block%(8*miniblocks) != 0 {
		return deltas{}, errDelta
	}
	return deltas{data: data[size:], perBlock: miniblocks, perPacked: block / miniblocks, left: int(header[2]), last: first}, nil
}

// nextMiniblock moves to a miniblock that must hold the next number.
func (d *deltas) nextMiniblock() error {
	if len(d.widths) == 0 {
		least, size := binary.Varint(d.data)
		if size <= 0 || d.perBlock > len(d.data)-size {
			return errDelta
		}
		d.least, d.widths, d.data = least, d.data[size:size+d.perBlock], d.data[size+d.perBlock:]
	}
	d.width, d.widths = int(d.widths[0]), d.widths[1:]
	d.packed, d.bit, d.packedLeft = d.data, 0, min(d.perPacked, d.left)
	if d.width > 64 || d.packedLeft*d.width > 8*len(d.data) {
		return errDelta
	}
	d.data = d.data[min(d.perPacked/8*d.width, len(d.data)):]
	return nil
}

func (d *deltas) read(dst []int64) error {
	if len(dst) > d.left {
		return errShortPage
	}
	if !d.started && len(dst) > 0 {
		dst[0], dst, d.started, d.left = d.last, dst[1:], true, d.left-1
	}
	for len(dst) > 0 {
		if d.packedLeft == 0 {
			if err := d.nextMiniblock(); err != nil {
				return err
			}
		}
		run := dst[:min(d.packedLeft, len(dst))]
		d.unpack(run)
		last, least := d.last, d.least
		for i, delta := range run {
			last += least + delta
			run[i] = last
		}
		d.last, d.left, d.packedLeft, dst = last, d.left-len(run), d.packedLeft-len(run), dst[len(run):]
	}
	return nil
}

func (d *deltas) unpack(dst []int64) {
	if d.width <= 56 {
		unpack(dst, d.packed, d.bit, d.width)
	} else {
		for i := range dst {
			bit := d.bit + i*d.width
			low, high := loadBits(d.packed, bit)&math.MaxUint32, loadBits(d.packed, bit+32)&(1<<(d.width-32)-1)
			dst[i] = int64(high<<32 | low)
		}
	}
	d.bit += len(dst) * d.width
}

// rest returns the bytes that follow all numbers of a decoder that has not started.
func (d deltas) rest() ([]byte, error) {
	for d.left--; d.left > 0; d.left -= d.packedLeft {
		if err := d.nextMiniblock(); err != nil {
			return nil, err
		}
	}
	return d.data, nil
}
