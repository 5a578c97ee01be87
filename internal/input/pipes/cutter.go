package pipes

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"

	"mrfs/reader"
)

// A cutter finds record boundaries in a pipe while data still arrives. It has no
// rule of its own: it asks the reader about the data so far, as about a log that
// is still being written.
type cutter struct {
	pipe    *pipe
	options reader.Options
	// seen is the data that was last looked at.
	seen extent
	// at is the last boundary found. At the end of the pipe, atEnd is set.
	at    reader.Mark
	atEnd bool
	// altered says that some record so far is not shown as it is stored.
	altered bool
}

func (p *pipe) source(seen extent) reader.Source {
	return reader.Source{Name: p.info.Path, Data: p.backlog, Size: seen.size, Cut: func() bool { return !seen.ended }}
}

// toAnchor moves to the first record that is anchored at or after an offset.
func (c *cutter) toAnchor(ctx context.Context, offset int64) error {
	for first := true; !c.atEnd && c.at.Anchor < offset; first = false {
		// A second look reads from the last boundary, and so meets max-record.
		if _, err := c.look(offset, 0, first); err != nil {
			return err
		}
		if c.atEnd || c.at.Anchor >= offset {
			break
		}
		if err := c.awaitMore(ctx); err != nil {
			return err
		}
	}
	return nil
}

// pastRecords moves past so many records, or as many as are left, and returns how many.
func (c *cutter) pastRecords(ctx context.Context, wanted int64) (passed int64, err error) {
	for {
		n, err := c.look(0, wanted-passed, false)
		passed += n
		if err != nil || passed == wanted || c.atEnd {
			return passed, err
		}
		if err := c.awaitMore(ctx); err != nil {
			return passed, err
		}
	}
}

// pastWhatHasCome moves past all whole records so far, and waits only if there is none.
func (c *cutter) pastWhatHasCome(ctx context.Context) error {
	const tail = 16 << 10 // is read record by record
	from := c.at.Offset
	for {
		for _, anchor := range []int64{max(c.seen.size-tail, 0), 0} {
			if _, err := c.look(anchor, math.MaxInt64, true); err != nil || c.at.Offset > from || c.atEnd {
				return err
			}
		}
		if err := c.awaitMore(ctx); err != nil {
			return err
		}
	}
}

// awaitMore tries to double the data past the boundary, which keeps the time
// spent on a long record linear.
func (c *cutter) awaitMore(ctx context.Context) (err error) {
	c.seen, err = c.pipe.awaitMore(ctx, c.seen.size, max(c.seen.size-c.at.Offset, blockSize))
	return err
}

// look moves as far as the data seen allows: to the first record anchored at or
// after an offset, and then past at most so many. With mayLeap it need not read
// what lies before that offset.
func (c *cutter) look(anchor, records int64, mayLeap bool) (passed int64, err error) {
	r := reader.Range{Start: anchor, End: math.MaxInt64, From: new(c.at)}
	// To find a delimiter, the reader may have to look far back.
	if mayLeap && anchor > c.at.Offset && !c.options.NeedsIndex(c.pipe.info.Path) && c.options.Delimiter == "" {
		r.From = nil
	}
	scan, err := reader.NewFile(c.pipe.source(c.seen), c.options).Scan(r)
	if err != nil {
		return 0, err
	}
	defer scan.Close()
	for {
		before, _ := scan.Mark()
		record, err := scan.Next()
		c.altered = c.altered || scan.Altered()
		switch {
		case errors.Is(err, io.EOF) && c.seen.ended:
			c.at, c.atEnd = reader.Mark{Offset: c.seen.size, Anchor: c.seen.size}, true
			return scan.Count(), nil
		case errors.Is(err, io.EOF):
			return passed, nil
		case err != nil:
			return passed, err
		}
		// A record's start is certain once the record is there.
		c.at, passed = before, scan.Count()-1
		if passed < records && c.isFinal(record) {
			c.at, _ = scan.Mark()
			passed++
		}
		if passed == records {
			return passed, nil
		}
	}
}

// isFinal reports whether no later data can move a record's end. An LF may still
// follow a CR, and another line may still belong to a record that a pattern starts.
func (c *cutter) isFinal(record *reader.Record) bool {
	hasEnd := c.options.Delimiter != "" || bytes.HasSuffix(record.Framed, []byte{'\n'})
	return hasEnd && c.options.RecordStart == "" && !record.Unterminated
}
