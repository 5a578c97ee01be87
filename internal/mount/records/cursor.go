package records

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"mrfs/reader"
	"mrfs/split"
)

// A place is where reading can resume: in a part, after skip of the records
// that are anchored at or after anchor. Whatever the format, a range can start
// at an anchor.
type place struct {
	part         int
	anchor, skip int64
}

func (p place) sameAnchor(q place) bool { return p.part == q.part && p.anchor == q.anchor }

// A cursor reads a split's pages in order.
type cursor struct {
	opener *split.Opener
	split  split.Split
	at     place

	scan    *reader.Scanner // nil until the part is read
	release func()
	offsets bool  // the part has them
	err     error // held back for the records before it
}

func (c *cursor) part() split.Part { return c.split.Parts[c.at.part] }

// hasOffsets is false for bzip2 text, where they count from whichever block a
// scan began at, unless the option key makes it begin at the file's start.
func hasOffsets(s split.Split, p split.Part) bool {
	name := p.File.Path
	return !s.Reader.Splittable(name) || s.Reader.NeedsIndex(name) == s.WithKey("offset").Reader.NeedsIndex(name)
}

func (c *cursor) open() error {
	part := c.part()
	file, release, err := c.opener.OpenFile(c.split, part)
	if err != nil {
		return err
	}
	if c.at.anchor > 0 {
		part.Start, part.From = c.at.anchor, nil
	}
	if c.scan, err = file.Scan(part.Range); err != nil {
		release()
		return err
	}
	c.release, c.offsets = release, hasOffsets(c.split, part)
	for range c.at.skip {
		if _, err := c.scan.Next(); errors.Is(err, io.EOF) {
			return c.changed(c.at.part)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) changed(part int) error {
	name := c.split.Parts[part].File.Path
	return fmt.Errorf("%s no longer holds the records that it did; %w, so start it again", name, split.ErrChanged)
}

// read returns the next page, of at most so many records, or ErrNoSuchRecord.
func (c *cursor) read(most int) (p *page, part int, err error) {
	for c.err == nil && c.at.part < len(c.split.Parts) {
		if c.scan == nil {
			if err := c.open(); err != nil {
				return nil, 0, err
			}
		}
		p, part = &page{}, c.at.part
		for c.err == nil && len(p.starts) < most && len(p.data) < pageBytes {
			var rec *reader.Record
			if rec, c.err = c.scan.Next(); c.err == nil {
				p.add(rec, c.offsets)
				c.pass(rec)
			}
		}
		if err := checkPart(c.opener, c.split, part); err != nil {
			return nil, 0, err
		}
		if errors.Is(c.err, io.EOF) {
			c.close()
			c.at, c.err = place{part: part + 1}, nil
		}
		if len(p.starts) > 0 {
			return p, part, nil
		}
	}
	return nil, 0, cmp.Or(c.err, ErrNoSuchRecord)
}

// reread returns a page as it was when it was first read.
func (c *cursor) reread(e *entry) (*page, error) {
	p, _, err := c.read(e.length)
	switch {
	case err != nil && !errors.Is(err, ErrNoSuchRecord):
		return nil, err
	case err == nil && len(p.starts) == e.length && len(p.data) == e.size:
		return p, nil
	}
	return nil, cmp.Or(c.err, c.changed(e.part))
}

func (c *cursor) pass(rec *reader.Record) {
	// A filter or a limit may count from the part's start, and a run of lines is not cut by anchors.
	if rec.Anchor != c.at.anchor && c.split.Reader.Filter == "" && c.part().Until == 0 && c.part().Limit == 0 {
		c.at.anchor, c.at.skip = rec.Anchor, 0
	}
	c.at.skip++
}

func (c *cursor) close() {
	if c.scan != nil {
		c.scan.Close()
		c.release()
		c.scan = nil
	}
}

// checkPart holds one file to the snapshot: a combined split may have thousands.
func checkPart(opener *split.Opener, s split.Split, part int) error {
	s.Parts = s.Parts[part : part+1]
	return opener.CheckSplit(s)
}
