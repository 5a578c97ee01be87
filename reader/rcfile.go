package reader

import "mrfs/internal/format/rcfile"

var rcFormat = format{
	name:       "rcfile",
	signatures: []signature{{what: "an RCFile", magic: magic(`52434601|534551(..){1,45}` + hexOf("RCFile$KeyBuffer"))}},
	scan:       scanRCFile, minSplit: rcfile.SyncInterval,
	Traits: Traits{Container: true, Noun: "row", Group: "row group", Entry: "sync mark"},
}

// rcRows gives an RCFile's rows, each with its cells joined by TAB.
type rcRows struct {
	file    *File
	reader  *rcfile.Reader
	escapes bool
	cells   [][]byte
	joined  []byte
}

func scanRCFile(f *File, r Range) (records, error) {
	reader, err := rcfile.NewReader(f.src.Data, f.src.Size, r.Start, r.End, f.opts.maxRecord())
	if err != nil {
		return nil, f.containerError(err)
	}
	return &rcRows{file: f, reader: reader, escapes: f.opts.escapesFields()}, nil
}

func (s *rcRows) next(rec *Record) error {
	row, err := s.reader.Next()
	if err != nil {
		return s.file.containerError(err)
	}
	s.cells = row.Cells
	s.joined = s.join(s.joined[:0], false)
	*rec = Record{Value: s.joined, Offset: row.Start, Start: row.Start, End: row.End, Anchor: row.Anchor}
	return nil
}

func (s *rcRows) join(dst []byte, escape bool) []byte {
	for i, cell := range s.cells {
		if i > 0 {
			dst = append(dst, '\t')
		}
		if escape {
			dst = appendEscaped(dst, cell, true)
		} else {
			dst = append(dst, cell...)
		}
	}
	return dst
}

func (s *rcRows) appendText(dst []byte, _ *Record) []byte { return s.join(dst, s.escapes) }

func (*rcRows) close() {}
