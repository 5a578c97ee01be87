// Package records finds a split's records by number.
//
// A [Table] reads its split once, as far as it is asked to, and notes a place
// for each page of records. A page that has left memory is read again from its
// place. Where places lie far from their anchors, as all do in a gzip file, the
// page waits in the disk cache too.
package records

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sort"
	"sync"

	"mrfs/internal/mount/cache"
	"mrfs/split"
	"mrfs/store"
)

// ErrNoSuchRecord means that the split ends before it.
var ErrNoSuchRecord = errors.New("no such record")

// A Record is a key and a value, which must not be changed.
type Record struct {
	Key, Value []byte
	// Part is the part of the split that holds it.
	Part int
}

// A Table is safe for concurrent use.
type Table struct {
	pool  *Pool
	split split.Split
	// reading is held while a cursor moves, so that readers share its work.
	reading chan struct{}

	mu       sync.Mutex
	entries  []*entry
	count    int64 // of the records in entries
	frontier place // after them
	complete bool
}

// An entry is all that is kept of a page for good.
type entry struct {
	first        int64
	length, size int // in records and in bytes
	part         int
	from         place
	blob         *cache.Blob // nil if the page is quick to read again
}

// Table reads nothing yet. The split's records must not be streams.
func (p *Pool) Table(s split.Split) *Table {
	return &Table{pool: p, split: s, reading: make(chan struct{}, 1)}
}

// WithKeys returns a table of the same records in which each has its key. That
// is t itself, unless finding the keys takes more reading than the values do.
func (t *Table) WithKeys() *Table {
	s := t.split
	if s.Reader.Traits().Keyed || !slices.ContainsFunc(s.Parts, func(p split.Part) bool { return !hasOffsets(s, p) }) {
		return t
	}
	return t.pool.Table(s.WithKey("offset"))
}

// Held returns record n, from 0, if that takes no reading.
func (t *Table) Held(n int64) (Record, bool) {
	if _, e := t.find(n); e != nil {
		if p := t.pool.page(e); p != nil {
			return e.record(p, n), true
		}
	}
	return Record{}, false
}

// Record returns record n, from 0.
func (t *Table) Record(ctx context.Context, n int64) (Record, error) {
	select {
	case t.reading <- struct{}{}:
		defer func() { <-t.reading }()
	case <-ctx.Done():
		return Record{}, ctx.Err()
	}
	if r, ok := t.Held(n); ok {
		return r, nil
	}
	e, p, err := t.load(ctx, n)
	if err != nil {
		return Record{}, err
	}
	t.pool.hold(e, p)
	return e.record(p, n), nil
}

// Count reads the split to its end, if it has not been.
func (t *Table) Count(ctx context.Context) (int64, error) {
	if _, err := t.Record(ctx, math.MaxInt64); !errors.Is(err, ErrNoSuchRecord) {
		return 0, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.count, nil
}

// Check fails if a record's file has changed since it was read. It leaves a
// remote file to the commit: asking would cost more than the record does.
func (t *Table) Check(r Record) error {
	if !store.TraitsOf(t.pool.opener.Store(), t.split.Parts[r.Part].File.Path).OSPaths {
		return nil
	}
	return checkPart(t.pool.opener, t.split, r.Part)
}

// record copies what is small, so that an open file does not keep its page alive.
func (e *entry) record(p *page, n int64) Record {
	key, value := p.record(int(n - e.first))
	if len(key)+len(value) < len(p.data)/2 {
		key, value = bytes.Clone(key), bytes.Clone(value)
	}
	return Record{key, value, e.part}
}

// find returns the page of record n, or else the next new page and nil.
func (t *Table) find(n int64) (int, *entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n >= t.count {
		return len(t.entries), nil
	}
	i := sort.Search(len(t.entries), func(i int) bool { return t.entries[i].first > n }) - 1
	return i, t.entries[i]
}

// load and what it calls hold reading, and so need mu only to make changes.
func (t *Table) load(ctx context.Context, n int64) (*entry, *page, error) {
	i, e := t.find(n)
	if e == nil && t.complete {
		return nil, nil, ErrNoSuchRecord
	}
	if e != nil && e.blob != nil {
		if data := e.blob.Get(); data != nil {
			return e, parsePage(data), nil
		}
	}
	c := t.cursorFor(i)
	for ctx.Err() == nil {
		e, p, err := t.step(c.cursor, c.next)
		if err != nil {
			c.close()
			return nil, nil, err
		}
		if c.next++; n < e.first+int64(e.length) {
			t.park(c)
			return e, p, nil
		}
	}
	t.park(c)
	return nil, nil, ctx.Err()
}

func (t *Table) park(c idleCursor) {
	if c.scan != nil {
		t.pool.park(c)
	}
}

func (t *Table) placeOf(page int) place {
	if page == len(t.entries) {
		return t.frontier
	}
	return t.entries[page].from
}

// cursorFor returns the cursor with the least to read before a page.
func (t *Table) cursorFor(page int) idleCursor {
	at := t.placeOf(page)
	first := sort.Search(page, func(i int) bool { return t.placeOf(i).sameAnchor(at) })
	if c, found := t.pool.take(t, first, page); found {
		return c
	}
	// Starting with the anchor's first page costs no more than skipping from the
	// anchor. It can be interrupted, and fills the cache for a reader that goes backward.
	return idleCursor{t, first, &cursor{opener: t.pool.opener, split: t.split, at: t.placeOf(first)}}
}

// step reads the page that a cursor stands before.
func (t *Table) step(c *cursor, i int) (e *entry, p *page, err error) {
	if i < len(t.entries) {
		e = t.entries[i]
		p, err = c.reread(e)
	} else {
		e, p, err = t.extend(c)
	}
	if err == nil && e.blob != nil {
		e.blob.Put(p.data)
	}
	return e, p, err
}

// extend reads a new page.
func (t *Table) extend(c *cursor) (*entry, *page, error) {
	p, part, err := c.read(pageRecords)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.complete = errors.Is(err, ErrNoSuchRecord)
		return nil, nil, err
	}
	e := &entry{first: t.count, length: len(p.starts), size: len(p.data), part: part, from: t.frontier}
	if n := len(t.entries); n >= 2 && t.entries[n-2].from.sameAnchor(e.from) {
		e.blob = t.pool.disk.NewBlob(e.size)
	}
	t.entries, t.count, t.frontier = append(t.entries, e), t.count+int64(e.length), c.at
	return e, p, nil
}
