package arrowipc

import (
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The slots in Arrow's FlatBuffers tables that are looked at here.
const (
	messageVersion, messageKind, messageHeader, messageBodySize = 0, 1, 2, 3
	footerSchema, footerDictionaries, footerBatches             = 1, 2, 3
	schemaFields, schemaPairs                                   = 1, 2
	fieldChildren, fieldPairs                                   = 5, 6
	dictionaryBatch                                             = 1
	batchBufferCounts                                           = 4
)

// table is a FlatBuffers table. Its methods panic at offsets that lead outside the data.
type table struct{ flatbuffers.Table }

func rootOf(data []byte) table {
	return table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func slotOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t table) at(position flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t table) child(slot int) table {
	return t.at(t.Pos + flatbuffers.UOffsetT(t.Offset(slotOffset(slot))))
}

// items returns the position of each item of a vector.
func (t table) items(slot, itemSize int) []flatbuffers.UOffsetT {
	offset := flatbuffers.UOffsetT(t.Offset(slotOffset(slot)))
	if offset == 0 {
		return nil
	}
	start, count := t.Vector(offset), t.VectorLen(offset)
	if count*itemSize > len(t.Bytes)-int(start) {
		panic("a list is longer than its message")
	}
	positions := make([]flatbuffers.UOffsetT, count)
	for i := range positions {
		positions[i] = start + flatbuffers.UOffsetT(i*itemSize)
	}
	return positions
}

// checkMessage refuses the counts from which the library would allocate or recurse
// without end, and returns the size of the body.
func checkMessage(metadata []byte) (int64, error) {
	message := rootOf(metadata)
	header := message.child(messageHeader)
	var err error
	switch ipc.MessageType(message.GetByteSlot(slotOffset(messageKind), 0)) {
	case ipc.MessageSchema:
		budget := len(metadata) / flatbuffers.SizeUOffsetT
		err = checkFields(header, schemaFields, schemaPairs, 0, &budget)
	case ipc.MessageDictionaryBatch:
		err = checkBatch(header.child(dictionaryBatch))
	case ipc.MessageRecordBatch:
		err = checkBatch(header)
	default:
		err = errors.New("a message is neither a schema nor a batch of rows")
	}
	return message.GetInt64Slot(slotOffset(messageBodySize), 0), err
}

// checkFields walks the children of a schema or a field. The budget stops one whose
// fields are shared many times over.
func checkFields(parent table, childrenSlot, pairsSlot, depth int, budget *int) error {
	children := parent.items(childrenSlot, flatbuffers.SizeUOffsetT)
	if *budget -= len(children) + len(parent.items(pairsSlot, flatbuffers.SizeUOffsetT)); *budget < 0 {
		return errors.New("the schema is damaged")
	}
	const libraryNesting = 64
	if depth > libraryNesting {
		return fmt.Errorf("columns are nested deeper than the limit of %d", libraryNesting)
	}
	for _, position := range children {
		if err := checkFields(parent.at(position), fieldChildren, fieldPairs, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

func checkBatch(batch table) error {
	for _, position := range batch.items(batchBufferCounts, flatbuffers.SizeInt64) {
		if count := batch.GetUint64(position); count > uint64(len(batch.Bytes)) {
			return fmt.Errorf("a column claims an impossible %d buffers", count)
		}
	}
	return nil
}

// splitFooter returns a file's schema as a message, and the offsets of its dictionaries
// and batches. Not all writers start a file with a schema that is a proper message.
func splitFooter(data []byte) (schema []byte, offsets []int64) {
	const blockSize = 24
	footer := rootOf(data)
	for _, slot := range []int{footerDictionaries, footerBatches} {
		for _, position := range footer.items(slot, blockSize) {
			offsets = append(offsets, footer.GetInt64(position))
		}
	}
	builder := flatbuffers.NewBuilder(len(data))
	// Offsets within the footer are relative, so it can be embedded as it is.
	start := builder.CreateByteVector(data) - flatbuffers.SizeUOffsetT
	builder.StartObject(messageBodySize)
	builder.PrependUOffsetTSlot(messageHeader, start-footer.child(footerSchema).Pos, 0)
	builder.PrependInt16Slot(messageVersion, int16(ipc.MetadataV5), 0)
	builder.PrependByteSlot(messageKind, byte(ipc.MessageSchema), 0)
	builder.Finish(builder.EndObject())
	return builder.FinishedBytes(), offsets
}
