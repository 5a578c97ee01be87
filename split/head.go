package split

import (
	"errors"
	"io"

	"mrfs/reader"
	"mrfs/store"
)

// cutHead makes one split of the input's first records, and reads no others.
// Files that are one record each cannot be joined, so they stay a split each.
func (p *InputPlan) cutHead(st store.Store) ([][]Part, error) {
	var groups [][]Part
	if p.Reader.Traits().OneRecord {
		for _, f := range p.Files[:min(p.Head, int64(len(p.Files)))] {
			groups = append(groups, []Part{part(f, 0, f.Size)})
		}
		return groups, nil
	}
	var parts []Part
	for i, wanted := 0, p.Head; i < len(p.Files) && wanted > 0; i++ {
		first, found, err := p.firstRecords(st, p.Files[i], wanted)
		if err != nil {
			return nil, err
		}
		parts, wanted = append(parts, first), wanted-found
	}
	if len(parts) > 0 {
		groups = append(groups, parts)
	}
	return groups, nil
}

// firstRecords returns the part that holds a file's first records, at most so many.
func (p *InputPlan) firstRecords(st store.Store, f *File, most int64) (first Part, found int64, err error) {
	first = part(f, 0, f.Size)
	first.Limit = most
	src := newSource(st, f)
	if err := src.open(); err != nil {
		return first, 0, err
	}
	defer src.close()
	file := src.reader(p.Reader, nil)
	access, err := file.Access()
	if err != nil {
		return first, 0, err
	}
	scan, err := file.Scan(first.Range)
	if err != nil {
		return first, 0, err
	}
	defer scan.Close()
	for {
		record, err := scan.Next()
		switch {
		case errors.Is(err, io.EOF):
			return first, scan.Count(), nil
		case err != nil:
			return first, 0, err
		case scan.Count() == most && access != reader.Decoded:
			// An extent is found from its range's end, which must therefore be exact.
			first.End = record.Anchor + 1
		}
	}
}
