package split

import (
	"sync"

	"mrfs/internal/format/archive"
	"mrfs/store"
)

// An archiveStore is a store, and what the readers of its archives' members share.
type archiveStore struct {
	store.Store
	members archive.Reader
	sources sync.Map // an archive's path → *source
}

func withArchives(st store.Store) *archiveStore {
	if already, ok := st.(*archiveStore); ok {
		return already
	}
	return &archiveStore{Store: st}
}

func (a *archiveStore) Unwrap(string) store.Store { return a.Store }

// A memberStore holds one member as if it were a stored file, so that a source
// reads it like any other. The archive's own source holds it to the snapshot.
type memberStore struct {
	store.Store // nil: a source only opens and stats
	members     *archive.Reader
	archive     *source
	file        *File
}

func (a *archiveStore) of(f *File) store.Store {
	stored := f.Member.Archive
	src, known := a.sources.Load(stored.Path)
	if !known {
		src, _ = a.sources.LoadOrStore(stored.Path, newSource(a.Store, stored))
	}
	return memberStore{members: &a.members, archive: src.(*source), file: f}
}

func (memberStore) Traits(string) store.Traits { return store.Traits{} }

func (s memberStore) Stat(string) (store.Info, error) { return s.file.Info, s.archive.checkName() }

func (s memberStore) Open(string) (store.File, error) {
	handle, err := s.archive.acquire(true)
	if err != nil {
		return nil, err
	}
	stored := s.archive.file
	return &openMember{s.members.Open(stored.Path, s.archive, stored.Size, s.file.Member.Place), s, handle}, nil
}

type openMember struct {
	*archive.File
	store   memberStore
	archive store.File
}

func (m *openMember) Stat() (store.Info, error) {
	return m.store.file.Info, m.store.archive.vouch(m.archive)
}

// Expect passes on the stored bytes behind a range. In a compressed tar they are not known.
func (m *openMember) Expect(off, length int64) (done func()) {
	switch place := m.store.file.Member.Place; {
	case place.Seekable():
		return m.store.archive.expect(place.Offset+off, min(length, place.Size-off))
	case place.Codec == "":
		return m.store.archive.expect(place.Offset, place.Length)
	}
	return func() {}
}

func (m *openMember) Close() error {
	defer m.store.archive.close()
	return m.File.Close()
}
