package hdfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/internal/input/readahead"
	"mrfs/store"
)

// A DataNode sends a block from an offset onwards, and a seek costs a new
// connection, so a file is read through streams.
type file struct {
	store   *Store
	loc     string
	blocks  atomic.Pointer[blockMap]
	streams *readahead.Streams
}

var _ store.Prefetcher = (*file)(nil)

type stream struct {
	file   *file
	end    int64
	reader *gohdfs.FileReader // nil, or where the last read ended
}

// Open implements [store.Store].
func (s *Store) Open(loc string) (store.File, error) {
	blocks, err := s.locate("open", loc)
	if err != nil {
		return nil, err
	}
	f := &file{store: s, loc: loc}
	f.blocks.Store(blocks)
	f.streams = readahead.NewStreams(loc, func(end int64) readahead.Stream { return &stream{file: f, end: end} })
	return f, nil
}

// Stat describes whatever file has this one's name now.
func (f *file) Stat() (store.Info, error) {
	info, err := f.store.Stat(f.loc)
	blocks := f.blocks.Load()
	info.Unfinished = info.ID == status(blocks.info).GetFileId() && blocks.beingWritten()
	return info, err
}

// Expect keeps a DataNode from sending the rest of its block, of which sockets would take megabytes.
func (f *file) Expect(off, length int64) (done func()) { return f.streams.Expect(off, length) }

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, &fs.PathError{Op: "read", Path: f.loc, Err: fs.ErrInvalid}
	}
	size, err := f.sizeFor(off + int64(len(p)))
	done := 0
	for err == nil && done < len(p) {
		at := off + int64(done)
		if at >= size {
			return done, io.EOF
		}
		var n int
		n, err = f.streams.ReadSome(p[done:done+int(min(int64(len(p)-done), size-at))], at, size)
		done += n
	}
	return done, err
}

// sizeFor returns the file's length, and looks again if end lies beyond it.
func (f *file) sizeFor(end int64) (int64, error) {
	known := f.blocks.Load().info
	if end <= known.Size() {
		return known.Size(), nil
	}
	err := f.store.call("read", f.loc, func(c *client, name string) error {
		now, err := c.Stat(name)
		if err == nil && sameFile(now, known) && now.Size() > known.Size() {
			return f.relocate(c)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // so it has not grown
		}
		return err
	})
	return f.blocks.Load().info.Size(), err
}

func (f *file) relocate(c *client) error {
	old := f.blocks.Load()
	fresh, err := locate(c, old.name)
	if err != nil {
		return err
	}
	if !sameFile(fresh.info, old.info) {
		return errReplaced
	}
	f.blocks.Store(fresh)
	return nil
}

func (f *file) Close() error {
	f.streams.Close()
	return nil
}

func (s *stream) Disconnect() {
	if s.reader != nil {
		_ = s.reader.Close()
		s.reader = nil
	}
}

// Fill reads all of p from off. The library tries each replica that it knows;
// after that we ask the NameNode where the block is now.
func (s *stream) Fill(p []byte, off int64) error {
	f := s.file
	read := func() error {
		blocks := f.blocks.Load()
		n, err := s.read(blocks, p, off)
		if p, off = p[n:], off+int64(n); err == nil || isVerdict(err) {
			return err
		}
		hosts := blocks.datanodes(off, hostAndPort)
		if len(hosts) == 0 {
			return dataFailure{fmt.Errorf("no live DataNode has the block at offset %d; see hdfs fsck", off)}
		}
		return dataFailure{fmt.Errorf("no DataNode of %s gave the block at offset %d: %w", strings.Join(hosts, ", "), off, err)}
	}
	began := time.Now()
	first := read()
	if first == nil {
		return nil
	}
	cl, _ := f.store.at(f.loc)
	return cl.explain("read", f.loc, cl.retrySince(began, func(c *client) error {
		if err := f.relocate(c); err != nil {
			return err
		}
		if size := f.blocks.Load().info.Size(); size < off+int64(len(p)) {
			return final{fmt.Errorf("it was truncated to %d bytes while it was being read", size)}
		}
		err := read()
		if err != nil && len(f.blocks.Load().datanodes(off, hostAndPort)) == 0 {
			return first // the NameNode has since forgotten the hosts, which the user needs
		}
		return err
	}))
}

func (s *stream) read(blocks *blockMap, p []byte, off int64) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	if s.reader == nil {
		if s.reader, err = blocks.readerAt(off, s.end); err != nil {
			return 0, err
		}
	}
	if n, err = io.ReadFull(s.reader, p); err != nil {
		s.Disconnect()
	}
	return n, err
}
