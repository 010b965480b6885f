package arrowipc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/zeebo/xxh3"

	"github.com/pbxtload/pbxtload/formats"
)

const (
	fileMagic        = "ARROW1"
	maxMetadataBytes = 256 << 20
	maxBufferBytes   = 4 << 30
)

var errCutOff = errors.New("the file is cut off")

// messages finds the messages of a stream or a file for the library, whose own reader
// believes any size and takes a cut for the end.
type messages struct {
	reader formats.RandomReader
	offset int64
	// Of a file: the schema until it is read, and where the remaining messages are.
	isFile  bool
	schema  []byte
	offsets []int64

	// hash covers all messages so far, since a batch depends on schema and dictionaries.
	hash  xxh3.Uint128
	ended bool
	err   error
}

func newMessages(r formats.RandomReader) (*messages, error) {
	m := &messages{reader: r}
	head, err := m.read(int64(len(fileMagic)))
	if m.offset, m.isFile = 0, string(head) == fileMagic; m.isFile {
		err = m.readFooter()
	}
	return m, err
}

func (m *messages) read(size int64) ([]byte, error) {
	if size < 0 || m.offset < 0 || size > m.reader.Size()-m.offset {
		return nil, errCutOff
	}
	data := make([]byte, size)
	if n, err := m.reader.ReadAt(data, m.offset); n < len(data) {
		return nil, errors.Join(errCutOff, err)
	}
	m.offset += size
	return data, nil
}

func (m *messages) readFooter() error {
	const tailBytes = int64(4 + len(fileMagic))
	m.offset = m.reader.Size() - tailBytes
	tail, err := m.read(tailBytes)
	if err != nil || string(tail[4:]) != fileMagic {
		return errCutOff
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	if size > maxMetadataBytes {
		return fmt.Errorf("the footer claims an impossible %d bytes", size)
	}
	m.offset -= tailBytes + size
	footer, err := m.read(size)
	if err == nil {
		m.schema, m.offsets = splitFooter(footer)
	}
	return err
}

// Message implements ipc.MessageReader.
func (m *messages) Message() (*ipc.Message, error) {
	metadata, err := m.nextMetadata()
	var body []byte
	if err == nil && !m.ended {
		var size int64
		if size, err = checkMessage(metadata); err == nil {
			body, err = m.read(size)
		}
	}
	if m.err = err; err != nil {
		return nil, err
	}
	if m.ended {
		return nil, io.EOF
	}
	m.hash = xxh3.Hash128(fmt.Append(nil, m.hash, xxh3.Hash128(metadata), xxh3.Hash128(body)))
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body)), nil
}

func (m *messages) nextMetadata() (metadata []byte, err error) {
	switch {
	case m.schema != nil:
		metadata, m.schema = m.schema, nil
		return metadata, nil
	case m.isFile && len(m.offsets) == 0:
		m.ended = true
		return nil, nil
	case m.isFile:
		m.offset, m.offsets = m.offsets[0], m.offsets[1:]
	}
	size, err := m.readSize()
	if size == math.MaxUint32 { // the marker that old streams do without
		size, err = m.readSize()
	}
	switch {
	case err != nil:
		return nil, err
	case size > maxMetadataBytes, size == 0 && m.isFile:
		return nil, fmt.Errorf("a message claims an impossible %d bytes", size)
	case size == 0 && m.offset < m.reader.Size():
		return nil, errors.New("more bytes follow the end of the stream")
	}
	m.ended = size == 0
	return m.read(size)
}

func (m *messages) readSize() (int64, error) {
	data, err := m.read(4)
	if err != nil {
		return 0, err
	}
	return int64(binary.LittleEndian.Uint32(data)), nil
}

// Retain and Release implement ipc.MessageReader; there is nothing to free.
func (m *messages) Retain()  {}
func (m *messages) Release() {}
