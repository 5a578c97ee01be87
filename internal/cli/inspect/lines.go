package inspect

import (
	"context"
	"errors"
	"io"

	"mrfs/reader"
)

// A lineCounter reads a text file as plain lines, whatever its records are.
type lineCounter struct {
	*looker
	at      spot
	scan    *reader.Scanner
	release func()
	err     error
	// number is that of the last line read, which lies from start to end.
	number, start, end int64
}

// advance reads lines until one is enough, or the file ends.
func (c *lineCounter) advance(task context.Context, enough func(number, end int64) bool) error {
	if c.scan == nil && c.err == nil {
		c.err = c.open()
	}
	for c.err == nil && !enough(c.number, c.end) {
		var line *reader.Record
		line, c.err = c.scan.Next()
		if c.err != nil {
			break
		}
		c.number, c.start, c.end = c.number+1, line.Offset, line.End
		if c.number%1024 == 0 {
			c.err = task.Err()
		}
	}
	if errors.Is(c.err, io.EOF) {
		return nil
	}
	return c.err
}

func (c *lineCounter) open() error {
	o := c.at.in.Reader
	plain := reader.Options{Format: "text", Codec: o.Codec, Decode: o.Decode, Encoding: o.Encoding, Newline: o.Newline, MaxRecord: o.MaxRecord}
	f, release, err := c.openFile(c.at, plain)
	if err != nil {
		return err
	}
	if c.scan, err = f.Scan(reader.Everything()); err != nil {
		release()
	}
	c.release = release
	return err
}

func (c *lineCounter) close() {
	if c.scan != nil {
		c.scan.Close()
		c.release()
		c.scan = nil
	}
}
