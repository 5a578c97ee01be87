package pipes

import (
	"context"
	"io"
	"os"

	"mrfs/store"
)

// A shown is a store with some files added, which stand for pipes.
type shown struct {
	store.Store
	files map[string]standIn
}

// A standIn is the file that is shown in place of a pipe.
type standIn interface {
	path() string
	stat() store.Info
	open(st store.Store) (store.File, error)
}

var _ interface {
	store.Wrapper
	store.Declarer
	store.Canceller
} = shown{}

func (s shown) Stat(loc string) (store.Info, error) {
	if f := s.files[loc]; f != nil {
		return f.stat(), nil
	}
	return s.Store.Stat(loc)
}

func (s shown) Open(loc string) (store.File, error) {
	if f := s.files[loc]; f != nil {
		return f.open(s.Store)
	}
	return s.Store.Open(loc)
}

func (s shown) Unwrap(loc string) store.Store {
	if s.files[loc] != nil {
		return nil
	}
	return s.Store
}

// Traits say of a pipe that its path leads nowhere, and that its bytes never change.
func (s shown) Traits(loc string) store.Traits {
	traits := store.TraitsOf(s.Store, loc)
	if s.files[loc] != nil {
		traits.OSPaths, traits.Rewritable = false, false
	}
	return traits
}

func (s shown) WithContext(ctx context.Context) store.Store {
	return shown{store.WithContext(ctx, s.Store), s.files}
}

// Wrap returns st with a regular file in place of each pipe.
func (s *Set) Wrap(st store.Store) store.Store { return Show(st, s.all()) }

// Show is [Set.Wrap] for pipes that another process has read, as a [Spooled] or a [Copy].
func Show[P standIn](st store.Store, pipes []P) store.Store {
	if len(pipes) == 0 {
		return st
	}
	files := map[string]standIn{}
	for _, p := range pipes {
		files[p.path()] = p
	}
	return shown{st, files}
}

func (p *pipe) path() string { return p.info.Path }

func (p *pipe) stat() store.Info {
	seen, info := p.now(), p.info
	if p.streamed && !p.planned.Load() {
		seen = p.start
	}
	info.Size, info.Unfinished = seen.size, !seen.ended
	return info
}

func (p *pipe) open(store.Store) (store.File, error) {
	if p.streamed {
		return sharedFile{p.backlog, p.stat}, nil
	}
	return Spooled{Info: p.stat(), File: p.file}.open(nil)
}

// A sharedFile stays open for its other users.
type sharedFile struct {
	io.ReaderAt
	stat func() store.Info
}

func (f sharedFile) Stat() (store.Info, error) { return f.stat(), nil }

func (sharedFile) Close() error { return nil }

// A sharedLocalFile can be spliced.
type sharedLocalFile struct {
	sharedFile
	file *os.File
}

func (f sharedLocalFile) OS() *os.File { return f.file }

// A Spooled is a whole pipe in an open file, which may go on past Info.Size.
type Spooled struct {
	Info store.Info
	File *os.File
}

// Spooled returns the pipes of a Set that has none to stream.
func (s *Set) Spooled() (all []Spooled) {
	for _, p := range s.all() {
		all = append(all, Spooled{p.stat(), p.file})
	}
	return all
}

func (p Spooled) path() string { return p.Info.Path }

func (p Spooled) stat() store.Info { return p.Info }

func (p Spooled) open(store.Store) (store.File, error) {
	return sharedLocalFile{sharedFile{p.File, p.stat}, p.File}, nil
}

// A Copy is a whole pipe in a stored file. It is fit for encoding/gob.
type Copy struct {
	Info     store.Info
	Location string
}

func (c Copy) path() string { return c.Info.Path }

func (c Copy) stat() store.Info { return c.Info }

func (c Copy) open(st store.Store) (store.File, error) {
	f, err := st.Open(c.Location)
	if err != nil {
		return nil, err
	}
	return copiedFile{f, c.Info}, nil
}

// A copiedFile passes for the pipe that it is a copy of.
type copiedFile struct {
	store.File
	info store.Info
}

func (f copiedFile) Stat() (store.Info, error) { return f.info, nil }
