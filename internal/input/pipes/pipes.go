// Package pipes makes inputs of standard input, of <(…) and of named pipes.
//
// Each pipe is decoded into a nameless file, its backlog, and a store shows that
// under the pipe's own path. So all that reads files reads pipes too. A pipe is
// spooled, which is to read it to its end first, or else streamed: planned by
// its start alone, cut as it arrives, and dropped once it has been used.
package pipes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"mrfs/internal/codec"
	"mrfs/internal/format/archive"
	"mrfs/internal/hadoop/globlist"
	"mrfs/internal/output/spool"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// stdinPath is the path that "-" stands for.
const stdinPath = "/dev/stdin"

// A Set is a job's pipes. A nil Set is an empty one.
type Set struct{ pipes []*pipe }

type pipe struct {
	*backlog
	// info lacks the size. Its ID is random, since no pipe is ever read twice.
	info store.Info
	// input is the one that has the pipe, and leads says that it starts with it.
	input *split.Input
	leads bool

	streamed bool
	// start is what the plan sees of a streamed pipe, until planned is set.
	start   extent
	planned atomic.Bool
}

func (s *Set) all() []*pipe {
	if s == nil {
		return nil
	}
	return s.pipes
}

func (s *Set) find(loc string) *pipe {
	if i := slices.IndexFunc(s.all(), func(p *pipe) bool { return p.info.Path == loc }); i >= 0 {
		return s.pipes[i]
	}
	return nil
}

// Has reports whether loc is one of the pipes.
func (s *Set) Has(loc string) bool { return s.find(loc) != nil }

// Find returns the pipes that the inputs name outright, or nil if there is none,
// and reads nothing yet. It changes the inputs' paths to those that [Set.Wrap] shows.
func Find(inputs []split.Input) (*Set, error) {
	s := &Set{}
	for i := range inputs {
		in := &inputs[i]
		var paths []split.Path
		for _, item := range items(in.Paths) {
			if loc := pipeAt(item.Glob); loc != "" && isWanted(in, loc) {
				if s.Has(loc) {
					return nil, split.OptionError{Err: fmt.Errorf("%s is named twice, and a pipe can be read only once", loc)}
				}
				info := store.Info{Path: loc, ModTime: time.Now().Round(0), ID: rand.Uint64()}
				s.pipes = append(s.pipes, &pipe{info: info, input: in, leads: len(paths) == 0})
				item = split.Path{Glob: loc, MayBeLiteral: true}
			}
			paths = append(paths, item)
		}
		in.Paths = paths
	}
	if len(s.pipes) == 0 {
		return nil, nil
	}
	return s, nil
}

// items takes apart the lists, such as a.txt,-, that hold a pipe.
func items(paths []split.Path) (all []split.Path) {
	for _, p := range paths {
		list := globlist.Cut(p.Glob)
		if len(list) == 1 || p.MayBeLiteral && exists(p.Glob) || !slices.ContainsFunc(list, isPipe) {
			all = append(all, p)
			continue
		}
		for _, glob := range list {
			all = append(all, split.Path{Glob: glob})
		}
	}
	return all
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isPipe(typed string) bool { return pipeAt(typed) != "" }

// pipeAt returns the path of the pipe that a user typed, or nothing if it is no pipe.
func pipeAt(typed string) string {
	if typed == "-" {
		return stdinPath
	}
	loc, err := store.Local{}.Resolve(typed)
	if root, _ := store.Cut(typed); err != nil || typed == "" || root != "" && root != "file://" {
		return ""
	}
	info, err := os.Stat(loc)
	if err == nil && (info.Mode()&fs.ModeNamedPipe != 0 || loc == stdinPath && !info.Mode().IsRegular()) {
		return loc
	}
	return ""
}

// isWanted keeps us from waiting on a pipe that the plan will leave out.
func isWanted(in *split.Input, loc string) bool {
	included, _ := regexp.MatchString(in.Include, loc)
	excluded, _ := regexp.MatchString(in.Exclude, loc)
	return included && (in.Exclude == "" || !excluded)
}

// Spool reads each pipe to its end, or as far as the option head needs, into a file under tmp.
func (s *Set) Spool(tmp string) error { return s.open(tmp, false) }

// Stream reads only the start of each pipe that can be cut as it arrives, and spools the others.
func (s *Set) Stream(tmp string) error { return s.open(tmp, true) }

func (s *Set) open(tmp string, stream bool) error {
	if err := s.startPumps(tmp); err != nil {
		return err
	}
	// One program may write to several pipes, in any order, and would stall
	// on one that we do not read while we wait for another.
	for _, p := range s.all() {
		if !stream && p.input.Head == 0 {
			p.allow(math.MaxInt64)
		}
	}
	for _, p := range s.all() {
		stalled := time.AfterFunc(time.Second, func() { s.allowBefore(p) })
		err := p.settle(stream)
		stalled.Stop()
		if err != nil {
			return err
		}
	}
	return nil
}

// allowBefore spools the pipes that come before p.
func (s *Set) allowBefore(p *pipe) {
	for _, earlier := range s.pipes[:slices.Index(s.pipes, p)] {
		earlier.allow(math.MaxInt64)
	}
}

func (s *Set) startPumps(tmp string) error {
	decodings := make([]decoding, len(s.all()))
	for i, p := range s.all() {
		decodings[i] = s.decodingOf(p)
	}
	for i, p := range s.all() {
		if decodings[i].codec != nil {
			p.input.Reader.Codec = "none" // or the reader would decode it again
		}
		file, err := spool.Scratch(tmp)
		if err != nil {
			return err
		}
		p.backlog = newBacklog(file)
		go func() {
			err := decodings[i].pump(p.backlog, p.info.Path)
			if err != nil {
				err = fmt.Errorf("reading %s: %w", p.info.Path, err)
			}
			p.finish(err)
		}()
	}
	return nil
}

// decodingOf leaves a pipe as it is where its input's options must still decode files beside it.
func (s *Set) decodingOf(p *pipe) decoding {
	options := p.input.Reader
	named := codec.ByName(options.CodecOf(p.info.Path))
	hasFiles := slices.ContainsFunc(p.input.Paths, func(path split.Path) bool { return !s.Has(path.Glob) })
	switch {
	case archive.ByName(p.info.Path) != nil:
		return decoding{}
	case named == nil:
		return decoding{byMagic: options.Codec == "" && options.Decode == "" && !options.Traits().OneRecord}
	case hasFiles:
		return decoding{}
	}
	return decoding{codec: named}
}

// settle reads as much of the pipe as planning needs.
func (p *pipe) settle(stream bool) error {
	ctx, in := context.Background(), p.input
	// These options size the splits by all of the input.
	needsAll := in.Maps > 0 || in.Combine && len(in.Paths) > 1
	isArchive := in.Members != "" || archive.ByName(p.info.Path) != nil
	if !isArchive && (in.Head > 0 || stream && !needsAll) {
		c, err := p.firstRecord(ctx)
		switch {
		case err != nil:
			return err
		case c == nil:
		case in.Head == 0:
			p.streamed, p.start = true, c.seen
			// Each split learns the header and the line ends from there.
			p.keep(c.seen.size + blockSize)
			return nil
		case p.leads || !c.options.Guessed: // Otherwise a file before it may choose the format.
			_, err := c.pastRecords(ctx, in.Head)
			switch {
			case err != nil:
			case c.options.Traits().Document: // What follows a JSON array tells whether it is one record or many.
				p.endAt(c.seen.size)
			default:
				p.endAt(c.at.Offset)
			}
			return err
		}
	}
	all, err := p.await(ctx, math.MaxInt64)
	if !isArchive && p.startsAsArchive(all) {
		in.Members = "*" // A pipe has no name to say so.
	}
	return err
}

// startsAsArchive is false under the options that take an archive as it is.
func (p *pipe) startsAsArchive(seen extent) bool {
	kind, _ := archive.ByMagic(p.backlog, seen.size) // the planner meets any error itself
	return kind != nil && !p.input.Reader.Traits().OneRecord && p.input.Reader.Decode == ""
}

// firstRecord waits for one, and returns a cutter at the pipe's start. It
// returns none if the pipe has no record or cannot be cut as it arrives. That
// includes one whose start is wrong, which the planner explains best.
func (p *pipe) firstRecord(ctx context.Context) (c *cutter, err error) {
	// What is guessed should not depend on how the first bytes happen to arrive.
	const fairSample = 256 << 10
	c = &cutter{pipe: p}
	if _, err := p.await(ctx, 1); err != nil {
		return nil, err
	}
	for !c.seen.ended {
		if c.seen, err = p.awaitMore(ctx, c.seen.size, max(c.seen.size, fairSample)); err != nil {
			return nil, err
		}
		source := p.source(c.seen)
		c.options, err = reader.Detect(source, p.input.Reader)
		if err != nil || c.options.Validate() != nil || p.startsAsArchive(c.seen) || !canStream(c.options, p.info.Path) {
			return nil, nil
		}
		file := reader.NewFile(source, c.options)
		if glance, err := file.Glance(); err != nil || glance.Transcoded {
			return nil, nil
		}
		if found, err := hasRecord(file); found || err != nil {
			return c, err
		}
	}
	return nil, nil
}

func hasRecord(file *reader.File) (bool, error) {
	scan, err := file.Scan(reader.Everything())
	if err != nil {
		return false, err
	}
	defer scan.Close()
	if _, err = scan.Next(); errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil, err
}

func canStream(options reader.Options, loc string) bool {
	return options.IsText() && options.Splittable(loc) && options.CodecOf(loc) == ""
}

// Close frees the pipes' space. Their writers find them closed when this process ends.
func (s *Set) Close() {
	for _, p := range s.all() {
		if p.backlog != nil {
			p.endAt(math.MaxInt64)
			_ = p.file.Close()
		}
	}
}
