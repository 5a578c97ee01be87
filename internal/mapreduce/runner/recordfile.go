package runner

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"mrfs/internal/mapreduce/shell"
	"mrfs/internal/output/spool"
	"mrfs/reader"
	"mrfs/split"
)

// A recordFile is a split as its mapper sees it, on local disk, from which any
// records can be fed again without decoding.
type recordFile struct {
	header []byte
	// index holds the offset in data at which each record starts, and then data's size.
	data, index *os.File
	count       int64
	// partStarts holds the number of the first record of each of the split's parts.
	partStarts []int64
}

const indexEntry = 8

func newRecordFile(ctx context.Context, opener *split.Opener, s split.Split, tmp string) (f *recordFile, err error) {
	f = &recordFile{}
	header, err := opener.Header(s)
	if header != nil && s.Reader.Header == "repeat" {
		f.header = header.Text
	}
	if err == nil {
		f.data, err = spool.Scratch(tmp)
	}
	if err == nil {
		f.index, err = spool.Scratch(tmp)
	}
	if err == nil {
		err = f.fill(ctx, opener, s)
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *recordFile) fill(ctx context.Context, opener *split.Opener, s split.Split) error {
	data, index := bufio.NewWriterSize(f.data, 256<<10), bufio.NewWriter(f.index)
	var size int64
	var text []byte
	// A bufio.Writer keeps its first error for Flush.
	noteOffset := func() { _, _ = index.Write(binary.LittleEndian.AppendUint64(index.AvailableBuffer(), uint64(size))) }
	add := func(scan *reader.Scanner, record *reader.Record) (more bool, err error) {
		if text, err = scan.Append(text[:0]); err != nil {
			return false, err
		}
		noteOffset()
		f.count++
		size += int64(len(text))
		_, err = data.Write(text)
		if err == nil && record.Stream != nil {
			var streamed int64
			streamed, err = io.Copy(data, record.Stream)
			size += streamed
		}
		return true, err
	}
	for _, part := range s.Parts {
		f.partStarts = append(f.partStarts, f.count)
		if err := eachRecord(ctx, opener, s, part, add); err != nil {
			return err
		}
	}
	noteOffset()
	return cmp.Or(data.Flush(), index.Flush(), opener.CheckSplit(s))
}

// eachRecord visits a part's records for as long as visit wants more.
func eachRecord(ctx context.Context, opener *split.Opener, s split.Split, part split.Part,
	visit func(*reader.Scanner, *reader.Record) (more bool, err error),
) error {
	file, release, err := opener.OpenFile(s, part)
	if err != nil {
		return err
	}
	defer release()
	scan, err := file.Scan(part.Range)
	if err != nil {
		return err
	}
	defer scan.Close()
	for ctx.Err() == nil {
		record, err := scan.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if more, err := visit(scan, record); err != nil || !more {
			return err
		}
	}
	return context.Cause(ctx)
}

// locate returns where in data some records are.
func (f *recordFile) locate(s stretch) (offset, length int64, err error) {
	var from, to [indexEntry]byte
	_, fromErr := f.index.ReadAt(from[:], s.from*indexEntry)
	_, toErr := f.index.ReadAt(to[:], s.to*indexEntry)
	offset = int64(binary.LittleEndian.Uint64(from[:]))
	return offset, int64(binary.LittleEndian.Uint64(to[:])) - offset, cmp.Or(fromErr, toErr)
}

// feed writes the header and then these records.
func (f *recordFile) feed(stdin *shell.Stdin, stretches ...stretch) error {
	if _, err := stdin.Write(f.header); err != nil {
		return err
	}
	for _, s := range stretches {
		offset, length, err := f.locate(s)
		if err == nil {
			err = stdin.Splice(f.data, offset, length)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *recordFile) text(record int64) ([]byte, error) {
	offset, length, err := f.locate(stretch{record, record + 1})
	if err != nil {
		return nil, err
	}
	text := make([]byte, length)
	_, err = f.data.ReadAt(text, offset)
	return text, err
}

// close takes files that were never opened, too.
func (f *recordFile) close() { _, _ = f.data.Close(), f.index.Close() }
