package split

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"

	"mrfs/internal/base/warning"
	"mrfs/reader"
	"mrfs/store"
)

// An Opener reads the splits of one plan. It remembers what it has learnt of
// each file, keeps none open unused, and is safe for concurrent use.
type Opener struct {
	store *archiveStore
	warn  func(string)

	mu      sync.Mutex
	sources map[fileKey]*source
	readers readerCache
	warned  warning.Set
}

type fileKey struct {
	input, path string
	place       int64 // a tar may hold several members of one name
}

func keyOf(input string, f *File) fileKey {
	if f.Member == nil {
		return fileKey{input, f.Path, 0}
	}
	return fileKey{input, f.Path, f.Member.Place.Offset}
}

type openFile struct {
	*source
	*reader.File
}

// NewOpener passes warnings to warn, which may be nil. Of those that give the same
// advice, it passes only the first.
func NewOpener(st store.Store, warn func(message string)) *Opener {
	return &Opener{store: withArchives(st), warn: warn, sources: map[fileKey]*source{}}
}

func (o *Opener) warnOnce(message string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.warn != nil && o.warned.Add(message) {
		o.warn(message)
	}
}

// OpenFile gives the reader of a part's file, which stays open until release.
func (o *Opener) OpenFile(s Split, p Part) (f *reader.File, release func(), err error) {
	file := o.file(s, p)
	if err := file.open(); err != nil {
		return nil, nil, err
	}
	return file.File, file.close, nil
}

// eachPart calls visit with each part's file open.
func (o *Opener) eachPart(s Split, visit func(i int, f *openFile) error) error {
	for i, p := range s.Parts {
		warm(o.store, s.Parts, i, Part.fileIfFirst)
		f := o.file(s, p)
		if err := f.open(); err != nil {
			return err
		}
		err := visit(i, f)
		f.close()
		if err != nil {
			return err
		}
	}
	return nil
}

// Access is the costliest among a split's files.
func (o *Opener) Access(s Split) (access reader.Access, err error) {
	// To look into the members of a compressed tar would be a pass of its own.
	if slices.ContainsFunc(s.Parts, func(p Part) bool { return p.File.streams() }) {
		return reader.Decoded, nil
	}
	err = o.eachPart(s, func(i int, f *openFile) error {
		a, err := f.Access()
		if s.Parts[i].Altered {
			a = reader.Decoded
		}
		access = max(access, a)
		return err
	})
	return access, err
}

// Header is the header of a split's files, whether it is repeated or dropped;
// nil if there is none.
func (o *Opener) Header(s Split) (header *reader.Header, err error) {
	if s.Reader.Header == "" || s.Reader.Header == "none" {
		return nil, nil
	}
	var first string
	err = o.eachPart(s, func(i int, f *openFile) error {
		h, err := f.Header()
		switch {
		case h == nil:
		case header == nil:
			header, first = h, s.Parts[i].File.Path
		case s.Reader.Header == "repeat" && !bytes.Equal(h.Value, header.Value):
			return fmt.Errorf("%s: offset 0: its header differs from that of %s, so they cannot share a split; leave out --combine and --head", s.Parts[i].File.Path, first)
		}
		return err
	})
	return header, err
}

// shownHeader is the header that a split starts with; empty if none.
func (o *Opener) shownHeader(s Split) (reader.Header, error) {
	if s.Reader.Header != "repeat" {
		return reader.Header{}, nil
	}
	header, err := o.Header(s)
	if header == nil || err != nil {
		return reader.Header{}, err
	}
	return *header, nil
}

// Pin returns s with what this Opener's scans have found, so that another
// machine can read it without scanning its files from their start.
func (o *Opener) Pin(s Split) (Split, error) {
	s.Parts = slices.Clone(s.Parts)
	needsPass := func(p Part) bool {
		return p.Start > 0 && (p.From == nil && s.Reader.NeedsIndex(p.File.Path) || s.Reader.SplitCompressed && s.Reader.CodecOf(p.File.Path) != "")
	}
	if !slices.ContainsFunc(s.Parts, needsPass) {
		return s, nil
	}
	err := o.eachPart(s, func(i int, f *openFile) (err error) {
		s.Parts[i].Range, err = f.Pin(s.Parts[i].Range)
		return err
	})
	return s, err
}

// Store is the store that the Opener reads.
func (o *Opener) Store() store.Store { return o.store.Store }

// Write writes a split's bytes to w, by its Layout if that takes no scan.
func (o *Opener) Write(w io.Writer, s Split) error {
	access, err := o.Access(s)
	if err != nil {
		return err
	}
	if access == reader.Probed {
		layout, err := o.Layout(s)
		if err != nil {
			return err
		}
		if layout != nil {
			_, err = layout.WriteTo(w)
			return err
		}
	}
	stream, err := o.Open(s)
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = stream.WriteTo(w)
	return err
}

// Cat writes splits end to end. A header that repeats the one before is left out.
func (o *Opener) Cat(w io.Writer, splits []Split) error {
	var last reader.Header
	for i, s := range splits {
		warm(o.store, splits, i, Split.firstFile)
		header, err := o.shownHeader(s)
		if err != nil {
			return err
		}
		if header.Text != nil && last.Text != nil && bytes.Equal(header.Value, last.Value) {
			s = s.WithoutHeader()
		} else if header.Text != nil {
			last = header
		}
		if err := o.Write(w, s); err != nil {
			return err
		}
	}
	return nil
}

// WithoutHeader returns s with its header dropped, if it was repeated.
func (s Split) WithoutHeader() Split {
	if opts := *s.Reader; opts.Header == "repeat" {
		opts.Header = "drop"
		s.Reader = &opts
	}
	return s
}

// WithKey returns s with another value of the option key.
func (s Split) WithKey(key string) Split {
	opts := *s.Reader
	opts.Key = key
	s.Reader = &opts
	return s
}
