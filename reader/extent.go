package reader

// Access is what it takes to serve a range of a file.
type Access int

// In order of cost.
const (
	// Probed: a range is an [Extent], found by a look at each end.
	Probed Access = iota
	// Scanned: a range is an Extent, found by scanning the file up to it.
	Scanned
	// Decoded: a range must be rendered.
	Decoded
)

// Access reads the file's first record to tell.
func (f *File) Access() (Access, error) {
	if err := f.sniff(); err != nil {
		return Decoded, err
	}
	return f.access(), nil
}

func (f *File) access() Access {
	o := f.opts
	asStored := o
	asStored.Terminator = ""
	switch {
	case !f.format.verbatim, !f.storedAsIs(), f.framing.ends == anyEnd,
		o.Key != "", o.RecordEnd() != asStored.RecordEnd():
		return Decoded
	case f.indexed() && o.RecordsPerSplit() == 0:
		return Scanned
	}
	return Probed
}

// An Extent is the stored bytes [From, To), which equal a range as rendered once
// Missing, a terminator that the file's last record lacks, is added.
type Extent struct {
	From, To int64
	Missing  string
	// Altered means that the range must be rendered after all, as when CRLF ends some
	// rows of a CSV file whose first row ends in LF.
	Altered bool
}

// Extent is the shortcut past rendering, for a file whose Access allows it.
func (f *File) Extent(r Range) (Extent, error) {
	first, found, err := f.edge(r, false)
	if !found {
		return Extent{}, err
	}
	if r.Until > 0 && r.Until < f.src.Size {
		return Extent{From: first.Start, To: r.Until, Altered: r.Altered}, nil
	}
	last, err := f.lastRecord(r, first)
	if err != nil {
		return Extent{}, err
	}
	e := Extent{From: first.Start, To: last.End, Altered: f.altered.Load()}
	if last.Unterminated {
		e.Missing = f.opts.RecordEnd()
	}
	if f.format.text && !f.indexed() && r.Until == 0 {
		err = f.checkLengths(first, last)
	}
	return e, err
}

// edge returns the place of a range's first record, or of its last.
func (f *File) edge(r Range, last bool) (edge Record, found bool, err error) {
	s, err := f.Scan(r)
	if err != nil {
		return edge, false, err
	}
	defer s.Close()
	for last || !found {
		rec, err := s.Next()
		if err != nil {
			return edge, found && ignoreEOF(err) == nil, ignoreEOF(err)
		}
		// Its bytes are left out, as they would keep a window of any size alive.
		edge, found = Record{Offset: rec.Offset, Start: rec.Start, End: rec.End, Anchor: rec.Anchor, Unterminated: rec.Unterminated}, true
	}
	return edge, true, nil
}

// lastRecord reads ever more of a range's end until it finds a record there.
func (f *File) lastRecord(r Range, first Record) (Record, error) {
	end := min(r.End, f.src.Size)
	for back := int64(firstWindow / 2); ; back *= 4 {
		near := r
		if r.Until == 0 {
			near.Start = max(end-back, first.Anchor)
		}
		last, found, err := f.edge(near, true)
		if found || err != nil {
			return last, err
		}
		if near.Start <= first.Anchor {
			return first, nil
		}
		if back > f.opts.maxRecord() {
			// A record is too long, and may be far longer: going forward meets the limit.
			last, _, err = f.edge(r, true)
			return last, err
		}
	}
}

// checkLengths enforces max-record between two records that it has been
// enforced on. Record starts less than the limit apart need no closer look.
func (f *File) checkLengths(at, last Record) error {
	limit := f.opts.maxRecord()
	for last.Start-at.Start > limit {
		hop := min(at.Anchor+max(limit/2, steadyWindow), last.Anchor)
		next, found, err := f.edge(Range{Start: hop, End: hop + min(limit, last.Anchor+1-hop)}, false)
		if err != nil {
			return err
		}
		if !found {
			next = last
		}
		if next.Start-at.Start > limit {
			if _, _, err := f.edge(Range{Start: at.Anchor, End: next.Anchor + 1}, true); err != nil {
				return err
			}
		}
		if next.Anchor == last.Anchor {
			break
		}
		at = next
	}
	return nil
}
