package split

import (
	"errors"
	"io"
	"unicode/utf8"

	"mrfs/reader"
	"mrfs/store"
)

// A Description is a split as `mrfs splits --json` shows it.
type Description struct {
	Input string            `json:"input"`
	Index int               `json:"index"`
	Name  string            `json:"name"`
	Parts []PartDescription `json:"parts"`
	// Records and Size are set by [Opener.Measure].
	Records *int64 `json:"records,omitempty"`
	Size    *int64 `json:"size,omitempty"`
}

// A PartDescription has Hadoop's nominal range, and once measured, for an
// uncompressed part, the record-aligned one.
type PartDescription struct {
	Path string `json:"path"`
	// PathBase64 is set if Path is not UTF-8, which JSON cannot hold.
	PathBase64 []byte   `json:"path_base64,omitempty"`
	Start      int64    `json:"start"`
	Length     int64    `json:"length"`
	Hosts      []string `json:"hosts,omitempty"`
	From       *int64   `json:"from,omitempty"`
	To         *int64   `json:"to,omitempty"`
}

// Describe reads no data.
func (o *Opener) Describe(s Split) Description {
	d := Description{Input: s.Input, Index: s.Index, Name: s.Name}
	for _, p := range s.Parts {
		part := PartDescription{Path: p.File.Path, Start: p.Start, Length: p.End - p.Start}
		if !utf8.ValidString(part.Path) {
			part.PathBase64 = []byte(part.Path)
		}
		if locator, ok := o.Store().(store.Locator); ok && p.File.Member == nil {
			part.Hosts = locator.Hosts(part.Path, part.Start, part.Length)
		}
		d.Parts = append(d.Parts, part)
	}
	return d
}

// Measure reads the whole split to describe it exactly.
func (o *Opener) Measure(s Split) (Description, error) {
	d := o.Describe(s)
	stream, err := o.Open(s)
	if err != nil {
		return d, err
	}
	defer stream.Close()
	size, err := stream.WriteTo(io.Discard)
	if err != nil {
		return d, err
	}
	d.Records, d.Size = new(stream.Records()), &size
	err = o.eachPart(s, func(i int, f *openFile) error {
		part, span := s.Parts[i], stream.spans[i]
		glance, err := f.Glance()
		if err != nil || glance.Transcoded || s.Reader.CodecOf(part.File.Path) != "" {
			return err
		}
		if span.records == 0 {
			span.from, err = nextRecordOffset(f, part)
			span.to = span.from
		}
		d.Parts[i].From, d.Parts[i].To = &span.from, &span.to
		return err
	})
	return d, err
}

// nextRecordOffset places a part without records, so that the ranges still tile the file.
func nextRecordOffset(f *openFile, p Part) (int64, error) {
	scan, err := f.Scan(reader.Range{Start: p.End, End: p.File.Size})
	if err != nil {
		return 0, err
	}
	defer scan.Close()
	record, err := scan.Next()
	if errors.Is(err, io.EOF) {
		return p.File.Size, nil
	}
	if err != nil {
		return 0, err
	}
	return record.Offset, nil
}
