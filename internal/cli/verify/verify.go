// Package verify checks that an input's splits hold each of its records once, whole.
package verify

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"mrfs/reader"
	"mrfs/split"
)

// ErrDiffers means that mrfs cuts an input wrongly.
var ErrDiffers = errors.New("the splits differ from an unsplit read")

// Counts are what both ways of reading gave, less headers.
type Counts struct{ Records, Bytes int64 }

// Progress hears of the work as it is done, from several goroutines.
type Progress interface {
	Compared(bytes int)
	SplitDone()
}

// Input compares an input's splits, joined and unfiltered, with its files read
// from start to end.
func Input(opener *split.Opener, in *split.InputPlan, progress Progress) (Counts, error) {
	var total Counts
	var adding sync.Mutex
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range batches(in) {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			c := comparison{ctx: ctx, opener: opener, in: in, progress: progress}
			err := c.run(b)
			adding.Lock()
			defer adding.Unlock()
			total.Records, total.Bytes = total.Records+c.Records, total.Bytes+c.Bytes
			return err
		})
	}
	err := group.Wait()
	return total, err
}

// A batch is files, and the splits that should hold just their records.
type batch struct {
	files  []*split.File
	splits []split.Split
}

// batches cuts an input wherever a split starts a new file. Every file is in
// one batch, even if the plan has left it out.
func batches(in *split.InputPlan) []batch {
	position := make(map[*split.File]int, len(in.Files))
	for i, f := range in.Files {
		position[f] = i
	}
	var all []batch
	firstFile, firstSplit, lastFile := 0, 0, 0
	for i, s := range in.Splits {
		if file := position[s.Parts[0].File]; i > 0 && file > lastFile {
			all = append(all, batch{in.Files[firstFile:file], in.Splits[firstSplit:i]})
			firstFile, firstSplit = file, i
		}
		for _, p := range s.Parts {
			lastFile = max(lastFile, position[p.File])
		}
	}
	return append(all, batch{in.Files[firstFile:], in.Splits[firstSplit:]})
}

// A comparison reads one batch both ways, in step.
type comparison struct {
	ctx      context.Context
	opener   *split.Opener
	in       *split.InputPlan
	progress Progress
	Counts
}

func (c *comparison) run(b batch) error {
	if len(b.files) == 0 {
		return nil
	}
	// The unsplit read uses the codec's plain decoder, and no index.
	options := c.in.Reader
	options.SplitCompressed = false
	whole := split.Split{Input: c.in.Name, Reader: &options}
	for _, f := range b.files {
		whole.Parts = append(whole.Parts, split.Part{File: f, Range: reader.Everything()})
	}
	if c.in.Head > 0 { // The splits are not meant to hold the rest.
		whole.Parts = nil
		for _, s := range b.splits {
			whole.Parts = append(whole.Parts, s.Parts...)
		}
	}
	unsplit, err := c.opener.Open(allRecords(whole))
	if err != nil {
		return err
	}
	defer unsplit.Close()
	want := expect(unsplit)
	for _, s := range b.splits {
		if err := c.split(s, want); errors.As(err, new(mismatch)) {
			return c.differs("%s, from offset %d of %s, %v", s.Name, s.Parts[0].Start, s.Parts[0].File.Path, err)
		} else if err != nil {
			return err
		}
		c.progress.SplitDone()
	}
	last := b.files[len(b.files)-1].Path
	switch _, err := want.Peek(1); {
	case err == nil:
		return c.differs("they stop short of the end of %s", last)
	case !errors.Is(err, io.EOF):
		return err
	case c.Records != unsplit.Records(): // a record was cut at one of its own line ends
		return c.differs("up to the end of %s they hold %d records, not %d", last, c.Records, unsplit.Records())
	}
	return nil
}

// differs blames mrfs only if the files are as they were.
func (c *comparison) differs(how string, args ...any) error {
	if err := c.opener.Check(&split.Plan{Inputs: []*split.InputPlan{c.in}}); err != nil {
		return err
	}
	return fmt.Errorf("input %s: %w: %s; this is a fault in mrfs, so please report it", c.in.Name, ErrDiffers, fmt.Sprintf(how, args...))
}

// split holds a split to what the unsplit read gives next: as it is rendered,
// and as the extents that the mount serves instead.
func (c *comparison) split(s split.Split, want *expectation) error {
	if _, err := c.opener.Header(s); err != nil {
		return err
	}
	s = allRecords(s)
	layout, err := c.opener.Layout(s)
	if err != nil {
		return err
	}
	want.matched = 0
	checks := []io.Writer{want, c}
	if layout != nil {
		view, err := layout.Open()
		if err != nil {
			return err
		}
		defer view.Close()
		checks = append(checks, expect(io.NewSectionReader(view, 0, layout.Size)))
	}
	stream, err := c.opener.Open(s)
	if err != nil {
		return err
	}
	defer stream.Close()
	size, err := stream.WriteTo(io.MultiWriter(checks...))
	if err == nil && layout != nil && layout.Size != size {
		return mismatch(size)
	}
	c.Records += stream.Records()
	return err
}

// Write counts bytes that have matched, and stops once another batch has failed.
func (c *comparison) Write(p []byte) (int, error) {
	c.Bytes += int64(len(p))
	c.progress.Compared(len(p))
	return len(p), c.ctx.Err()
}

// allRecords leaves out what depends on where the cuts fall.
func allRecords(s split.Split) split.Split {
	opts := *s.WithoutHeader().Reader
	opts.Filter = ""
	s.Reader = &opts
	return s
}

// An expectation is a writer that takes only the bytes that its reader gives.
type expectation struct {
	*bufio.Reader
	matched int64
}

func expect(r io.Reader) *expectation { return &expectation{Reader: bufio.NewReaderSize(r, 64<<10)} }

// A mismatch is the offset in a split of its first wrong byte.
type mismatch int64

func (m mismatch) Error() string { return fmt.Sprintf("goes wrong at its byte %d", int64(m)) }

func (e *expectation) Write(p []byte) (n int, err error) {
	for n < len(p) {
		got := p[n:min(n+e.Size(), len(p))]
		want, err := e.Peek(len(got))
		if err != nil && !errors.Is(err, io.EOF) {
			return n, err
		}
		if !bytes.Equal(got, want) {
			same := 0
			for same < len(want) && got[same] == want[same] {
				same++
			}
			return n, mismatch(e.matched + int64(same))
		}
		_, _ = e.Discard(len(got))
		n, e.matched = n+len(got), e.matched+int64(len(got))
	}
	return n, nil
}
