package split

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mrfs/internal/base/host"
	"mrfs/reader"
	"mrfs/store"
)

// ErrChanged means that a file is no longer what the plan found.
var ErrChanged = errors.New("the input changed since the job began")

// A source is a planned file, open only while it is in use, and held to the
// snapshot each time it is opened.
type source struct {
	store    store.Store
	file     *File
	growth   sync.Once
	hasGrown bool
	// rewritable means that the file can change under an open handle.
	rewritable bool
	// lastRecord says what became of a last record with no end. latestSize is as the last check found it.
	lastRecord atomic.Int32
	latestSize atomic.Int64

	mu     sync.Mutex
	users  int
	handle store.File
	sample uint64
}

func newSource(st store.Store, f *File) *source {
	if f.Member != nil {
		st = withArchives(st).of(f)
	}
	return &source{store: st, file: f, sample: f.Sample, rewritable: store.TraitsOf(st, f.Path).Rewritable}
}

// grown reports whether the file goes on past its planned length. It looks only
// once, so that every read agrees on the last line.
func (s *source) grown() bool {
	s.growth.Do(func() { s.hasGrown = s.lookForGrowth() })
	return s.hasGrown
}

func (s *source) lookForGrowth() bool {
	if s.file.Live {
		s.lastRecord.Store(lastRecordDropped)
		return true
	}
	handle, err := s.acquire(false)
	if err != nil {
		return false
	}
	defer s.close()
	now, err := handle.Stat()
	if err == nil && (now.Size > s.file.Size || now.Unfinished) {
		s.lastRecord.Store(lastRecordDropped)
		return true
	}
	s.lastRecord.Store(lastRecordKept)
	return false
}

func (s *source) forReader(warn func(string)) reader.Source {
	return reader.Source{
		Name: s.file.Path, Data: s, Size: s.file.Size, Cut: s.grown, MayBeWhole: s.file.Live, Earlier: s.file.Earlier,
		Expect: s.expect, Warn: warn, Identity: s.identity,
	}
}

// reader reads the file in an input that has these options.
func (s *source) reader(o reader.Options, warn func(string)) *reader.File {
	return reader.NewFile(s.forReader(warn), s.file.options(o))
}

// versioned reports whether the store gives only the planned bytes, so that a read needs no check.
func (s *source) versioned() bool { return s.file.Version != "" }

// open checks the file and keeps it open until close.
func (s *source) open() error {
	_, err := s.acquire(true)
	return err
}

func (s *source) acquire(recheck bool) (store.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.users == 0:
		handle, err := store.OpenVersion(s.store, s.file.Info)
		if err != nil {
			return nil, s.unreachable(err)
		}
		if err := s.checkOpen(handle); err != nil {
			_ = handle.Close()
			return nil, err
		}
		s.handle = handle
	case recheck && !s.versioned():
		if err := s.checkName(); err != nil {
			return nil, err
		}
		if err := s.checkSample(s.handle); err != nil {
			return nil, err
		}
	}
	s.users++
	return s.handle, nil
}

func (s *source) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users == 0 {
		_ = s.handle.Close()
		s.handle = nil
	}
}

// local is the open file, if the kernel can read it. The caller has called open.
func (s *source) local() *os.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f, ok := s.handle.(store.LocalFile); ok {
		return f.OS()
	}
	return nil
}

// expect tells the open file of a range that will be read in order, until done.
func (s *source) expect(off, length int64) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f, ok := s.handle.(store.Prefetcher); ok {
		return f.Expect(off, length)
	}
	return func() {}
}

// ReadAt never gives a short read within the planned length, or the bytes of a
// rewritten file, without an error.
func (s *source) ReadAt(p []byte, off int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	handle, err := s.acquire(false)
	if err != nil {
		return 0, err
	}
	defer s.close()
	n, err := handle.ReadAt(p, off)
	if changed := s.vouch(handle); changed != nil {
		return 0, changed
	}
	if err != nil && s.versioned() {
		return n, s.unreachable(err)
	}
	if end := off + int64(n); errors.Is(err, io.EOF) && end < s.file.Size {
		err = s.changed("shortened: it ends at offset %d, not %d", end, s.file.Size)
	}
	return n, err
}

func (s *source) changed(how string, args ...any) error {
	return fmt.Errorf("%s was %s; %w, so start it again", s.file.Path, fmt.Sprintf(how, args...), ErrChanged)
}

func (s *source) unreachable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return s.changed("removed")
	}
	if errors.Is(err, store.ErrReplaced) {
		return s.changed("replaced")
	}
	return err
}

// compare allows nothing but growth.
func (s *source) compare(now store.Info) error {
	switch planned := s.file; {
	case !planned.SameFile(now) && !s.mayBeRenumbered(now):
		return s.changed("replaced")
	case s.versioned(): // the same bytes, stored again, have only a new time
	case now.Size < planned.Size:
		return s.changed("shortened: it ends at offset %d, not %d", now.Size, planned.Size)
	case now.Size == planned.Size && !now.ModTime.Equal(planned.ModTime):
		return errTouched
	}
	return nil
}

// mayBeRenumbered reports whether the planned file may only have got another inode number, as
// on FUSE or SMB after a remount or from another machine. Its time must then vouch for it or,
// if it has grown, the sample that [source.checkSample] goes on to compare.
func (s *source) mayBeRenumbered(now store.Info) bool {
	planned := s.file
	now.ID = planned.ID
	vouched := now.Size == planned.Size && now.ModTime.Equal(planned.ModTime) || now.Size > planned.Size && planned.Sample != 0
	return vouched && planned.SameFile(now) && host.Renumbers(planned.Path)
}

// errTouched is a new time at the old length. An append in progress looks like
// that for a moment, since the kernel sets the time first.
var errTouched = errors.New("touched")

func (s *source) check(stat func() (store.Info, error)) error {
	for try := range touchedTries {
		now, err := stat()
		if err != nil {
			return s.unreachable(err)
		}
		s.latestSize.Store(now.Size)
		if err := s.compare(now); !errors.Is(err, errTouched) {
			return err
		}
		time.Sleep(time.Millisecond << try)
	}
	return s.changed("rewritten")
}

const touchedTries = 5

func (s *source) checkName() error {
	return s.check(func() (store.Info, error) { return s.store.Stat(s.file.Path) })
}

func (s *source) checkOpen(handle store.File) error {
	if err := s.check(handle.Stat); err != nil {
		return err
	}
	return s.checkSample(handle)
}

// vouch follows each read. It is recheck, in one system call while the file
// stands still.
func (s *source) vouch(handle store.File) error {
	if !s.rewritable {
		return nil
	}
	if now, err := handle.Stat(); err == nil && now.Size == s.file.Size && now.ModTime.Equal(s.file.ModTime) {
		return nil
	}
	return s.recheck()
}

// recheck holds an open source to the snapshot again, after reading from it.
func (s *source) recheck() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkOpen(s.handle)
}

// checkSample tells a file that grew from one rewritten longer.
func (s *source) checkSample(handle store.File) error {
	if !s.rewritable {
		return nil
	}
	const size = 256
	var ends [2 * size]byte
	n := min(size, s.file.Size)
	for i, off := range []int64{0, s.file.Size - n} {
		if _, err := handle.ReadAt(ends[i*size:][:n], off); errors.Is(err, io.EOF) {
			return s.changed("shortened")
		} else if err != nil {
			return err
		}
	}
	hash := fnv.New64a()
	_, _ = hash.Write(ends[:])
	sample := hash.Sum64() | 1
	if s.sample != 0 && s.sample != sample {
		return s.changed("rewritten")
	}
	s.sample = sample
	return nil
}

// sampleRecent samples the files that are likeliest to be written to still.
// The others are sampled when they are first opened.
func sampleRecent(st store.Store, files []*File) {
	const most = 64
	recent := slices.SortedFunc(slices.Values(files), func(a, b *File) int { return b.ModTime.Compare(a.ModTime) })
	for _, f := range recent[:min(most, len(recent))] {
		if src := newSource(st, f); f.Sample == 0 && src.rewritable && src.open() == nil {
			f.Sample = src.sample
			src.close()
		}
	}
}
