package seqfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"

	"mrfs/internal/codec"
	"mrfs/internal/format/container"
)

const (
	// blockSize is Hadoop's default for a block's bytes before compression.
	blockSize = 1_000_000
	// maxRecord keeps a record, and a block that ends with it, within Java's int.
	maxRecord = math.MaxInt32 / 2
)

// A Writer makes a SequenceFile. It must be closed.
type Writer struct {
	w     io.Writer
	types Types
	codec *codec.Codec
	sync  []byte

	record     []byte
	out        []byte // stored bytes that wait for the next write
	count      int    // of the records since the last write
	buffers    [4][]byte
	compressed bytes.Buffer
	err        error
}

// NewWriter writes the header. With a codec the file is block-compressed.
func NewWriter(w io.Writer, t Types, c *codec.Codec) (*Writer, error) {
	// The marker must be random, since a value may be another SequenceFile.
	marker := make([]byte, container.MarkerSize)
	_, _ = rand.Read(marker)

	header := append([]byte(magic), version)
	header = container.AppendText(header, t.Key.class())
	header = container.AppendText(header, t.Value.class())
	if c != nil {
		header = container.AppendText(append(header, 1, 1), c.Class())
	} else {
		header = append(header, 0, 0)
	}
	const metadataEntries = 0
	header = append(be.AppendUint32(header, metadataEntries), marker...)
	if _, err := w.Write(header); err != nil {
		return nil, err
	}
	return &Writer{w: w, types: t, codec: c, sync: append([]byte(container.Escape), marker...)}, nil
}

// AppendLine adds the record that a split would show as line, which has no
// terminator: key TAB value. A null key or value may be left out with its TAB.
// A line that does not parse adds nothing, and leaves the Writer usable.
func (w *Writer) AppendLine(line []byte) error { return w.AppendFields(w.types.cut(line)) }

// AppendFields is AppendLine for a line that is already cut.
func (w *Writer) AppendFields(key, value []byte) (err error) {
	if w.err != nil {
		return w.err
	}
	if w.record, err = w.types.Key.store(w.record[:0], key); err != nil {
		return fmt.Errorf("the key %w", err)
	}
	keySize := len(w.record)
	if w.record, err = w.types.Value.store(w.record, value); err != nil {
		return fmt.Errorf("the value %w", err)
	}
	if len(w.record) > maxRecord {
		return errors.New("a record of a SequenceFile must be under 1 GiB")
	}
	if w.add(w.record[:keySize], w.record[keySize:]) {
		w.err = w.flush()
	}
	return w.err
}

// add reports whether it is time to flush.
func (w *Writer) add(key, value []byte) (full bool) {
	w.count++
	if w.codec == nil {
		w.out = be.AppendUint32(w.out, uint32(len(key)+len(value)))
		w.out = be.AppendUint32(w.out, uint32(len(key)))
		w.out = append(append(w.out, key...), value...)
		return len(w.out) >= SyncInterval
	}
	b := &w.buffers
	b[keyLengths], b[keys] = container.AppendVInt(b[keyLengths], int64(len(key))), append(b[keys], key...)
	b[valueLengths], b[values] = container.AppendVInt(b[valueLengths], int64(len(value))), append(b[values], value...)
	return len(b[keyLengths])+len(b[keys])+len(b[valueLengths])+len(b[values]) >= blockSize
}

func (w *Writer) flush() error {
	if w.codec != nil {
		if err := w.encodeBlock(); err != nil {
			return err
		}
	}
	_, err := w.w.Write(w.out)
	w.out, w.count = w.out[:0], 0
	if w.codec == nil {
		w.out = append(w.out, w.sync...) // written only if a record follows
	}
	return err
}

func (w *Writer) encodeBlock() error {
	w.out = container.AppendVInt(append(w.out, w.sync...), int64(w.count))
	for i, buffer := range w.buffers {
		w.compressed.Reset()
		enc, err := w.codec.NewWriter(&w.compressed)
		if err != nil {
			return err
		}
		_, err = enc.Write(buffer)
		if err := errors.Join(err, enc.Close()); err != nil {
			return err
		}
		w.out, w.buffers[i] = container.AppendText(w.out, w.compressed.Bytes()), buffer[:0]
	}
	return nil
}

// Close writes what is buffered. It leaves the underlying writer open.
func (w *Writer) Close() error {
	if w.err == nil && w.count > 0 {
		w.err = w.flush()
	}
	return w.err
}
