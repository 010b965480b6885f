package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// codec is a compression, by its number in the format.
type codec int

const (
	uncompressed codec = iota
	snappyCodec
	gzipCodec
	lzoCodec
	brotliCodec
	hadoopLZ4Codec
	zstdCodec
	rawLZ4Codec
)

var decompressors = map[codec]struct {
	// ratio is the most that the codec can expand, or for Brotli as much as is set aside at first.
	ratio int
	// decode fills dst, which is shorter than size only for Brotli.
	decode func(dst, src []byte, size int) ([]byte, error)
}{
	snappyCodec:    {32, decodeSnappy},
	gzipCodec:      {1040, decodeGzip},
	brotliCodec:    {64, decodeBrotli},
	hadoopLZ4Codec: {256, decodeHadoopLZ4},
	zstdCodec:      {1 << 15, decodeZstd},
	rawLZ4Codec:    {256, decodeRawLZ4},
}

var errWrongSize = errors.New("its size is not what its header says")

// decompress returns size bytes: src itself, or the buffer, which it may grow.
func (c codec) decompress(buffer *[]byte, src []byte, size int) ([]byte, error) {
	d, known := decompressors[c]
	plain, err := src, error(nil)
	switch most := d.ratio * (len(src) + 1); {
	case c == uncompressed || len(src) == 0:
	case c == lzoCodec:
		return nil, errors.New("pages are compressed with LZO, which is not supported")
	case !known:
		return nil, fmt.Errorf("pages are compressed with the unknown codec %d", c)
	case size > most && c != brotliCodec:
		err = errWrongSize
	default:
		*buffer = slices.Grow((*buffer)[:0], min(size, most))
		plain, err = d.decode((*buffer)[:min(size, most)], src, size)
	}
	if err == nil && len(plain) != size {
		err = errWrongSize
	}
	if err != nil {
		return nil, fmt.Errorf("a page cannot be decompressed: %w", err)
	}
	return plain, nil
}

func decodeSnappy(dst, src []byte, size int) ([]byte, error) {
	if stated, err := s2.DecodedLen(src); err != nil || stated != size {
		return nil, errWrongSize
	}
	return s2.Decode(dst, src)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func decodeZstd(dst, src []byte, _ int) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, dst[:0])
}

func decodeGzip(dst, src []byte, size int) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return nil, err
	}
	return readStream(dst, r, size)
}

func decodeBrotli(dst, src []byte, size int) ([]byte, error) {
	return readStream(dst, brotli.NewReader(bytes.NewReader(src)), size)
}

// readStream reads to the end, where checksums are, or to just past the expected size.
func readStream(dst []byte, r io.Reader, size int) ([]byte, error) {
	plain := bytes.NewBuffer(dst[:0])
	_, err := plain.ReadFrom(io.LimitReader(r, int64(size)+1))
	return plain.Bytes(), err
}

func decodeRawLZ4(dst, src []byte, _ int) ([]byte, error) {
	n, err := lz4.UncompressBlock(src, dst)
	return dst[:max(n, 0)], err
}

// decodeHadoopLZ4 also takes what some writers have put under the same codec number: a
// bare block, or an LZ4 frame.
func decodeHadoopLZ4(dst, src []byte, size int) ([]byte, error) {
	const frameMagic = "\x04\x22\x4d\x18"
	switch {
	case fillFromHadoopBlocks(dst, src):
		return dst, nil
	case bytes.HasPrefix(src, []byte(frameMagic)):
		return readStream(dst, lz4.NewReader(bytes.NewReader(src)), size)
	default:
		return decodeRawLZ4(dst, src, size)
	}
}

// fillFromHadoopBlocks reads groups of a plain size and the blocks, each after its own
// size, that make up that much.
func fillFromHadoopBlocks(dst, src []byte) bool {
	for missing := 0; len(src) >= 4; {
		size := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; missing == 0 {
			missing = size
			continue
		}
		if size > len(src) || missing > len(dst) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:size], dst[:missing])
		if err != nil {
			return false
		}
		dst, src, missing = dst[n:], src[size:], missing-n
	}
	return len(dst) == 0 && len(src) == 0
}
