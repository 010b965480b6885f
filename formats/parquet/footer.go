package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/pbxtload/pbxtload/formats"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	tailBytes      = 8 // the footer's length and the magic
	maxFooterBytes = 256 << 20
)

var errEncrypted = errors.New("the file is encrypted, which is not supported")

// readFooter returns the file's metadata and the offset at which that starts.
func readFooter(r formats.RandomReader) (*metadata.FileMetaData, int64, error) {
	var tail [tailBytes]byte
	end := r.Size() - tailBytes
	if end >= int64(len(magic)) {
		if n, err := r.ReadAt(tail[:], end); n < len(tail) {
			return nil, 0, err
		}
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == encryptedMagic:
		return nil, 0, errEncrypted
	case string(tail[4:]) != magic:
		return nil, 0, errors.New("the file does not end as Parquet does; it may be cut off")
	case length > end-int64(len(magic)) || length > maxFooterBytes:
		return nil, 0, fmt.Errorf("the footer claims an impossible %d bytes", length)
	}
	encoded := make([]byte, length)
	if n, err := r.ReadAt(encoded, end-length); n < len(encoded) {
		return nil, 0, err
	}
	footer, err := decodeFooter(encoded)
	return footer, end - length, err
}

// decodeFooter fills in only the Thrift structure. The library's own constructor goes on
// to interpret the schema, and panics at logical types that are newer than it is.
func decodeFooter(encoded []byte) (*metadata.FileMetaData, error) {
	footer := &metadata.FileMetaData{}
	allocate(&footer.FileMetaData)
	limits := &thrift.TConfiguration{MaxMessageSize: int32(len(encoded)) + 1}
	protocol := thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(encoded)}, limits)
	if err := footer.Read(context.Background(), protocol); err != nil {
		return nil, fmt.Errorf("the footer is damaged: %w", innermost(err))
	}
	if footer.IsSetEncryptionAlgorithm() {
		return nil, errEncrypted
	}
	return footer, nil
}

// allocate makes a value of a type that the library does not let us name.
func allocate[T any](pointer **T) { *pointer = new(T) }

// innermost drops the names of Go types that Thrift puts before its errors.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// checkRowCounts compares the footer's count with the row groups'. Some writers leave it 0.
func checkRowCounts(footer *metadata.FileMetaData) error {
	var rows int64
	for _, group := range footer.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || rows < 0 {
			return fmt.Errorf("a row group claims an impossible %d rows", group.NumRows)
		}
	}
	if footer.NumRows != 0 && footer.NumRows != rows {
		return fmt.Errorf("the footer counts %d rows but the row groups have %d", footer.NumRows, rows)
	}
	return nil
}
