package reader

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"mrfs/internal/codec"
)

// A preset is options that an extension stands for, in a format of lines.
type preset struct {
	extensions []string
	guess      string
	apply      func(o *Options)
}

var presets = []preset{
	{[]string{".fastq", ".fq"}, "4 lines a record", func(o *Options) { o.RecordLines = 4 }},
}

// Detect resolves the format "auto" from an input's first non-empty file: by the
// other options, then by the file's first bytes, and then by its name.
// The options may not be valid for that format: see [Options.Validate].
func Detect(src Source, o Options) (Options, error) {
	if o.Format != "" && o.Format != "auto" {
		return o, nil
	}
	o.Guessed = true
	for _, f := range formats {
		if f.impliedBy != nil && f.impliedBy(o) {
			o.Format = f.name
			return o, nil
		}
	}
	head := make([]byte, min(headSize, src.Size))
	if _, err := io.ReadFull(io.NewSectionReader(src.Data, 0, src.Size), head); err != nil {
		return o, err
	}
	signed, _, err := signedFormat(src, head)
	if err != nil {
		return o, err
	}
	if signed != nil {
		o.Format = signed.name
		return o, nil
	}
	return detectByName(src, o), nil
}

func detectByName(src Source, o Options) Options {
	ext := innerExtension(src.Name)
	for _, f := range formats {
		if slices.Contains(f.extensions, ext) && (!o.groupsLines() || f.framing == nil) {
			o.Format = f.name
			return o
		}
	}
	for _, p := range presets {
		if slices.Contains(p.extensions, ext) && !o.groupsLines() && o.Delimiter == "" {
			p.apply(&o)
			src.guessed("%s, by the extension %s", p.guess, ext)
		}
	}
	o.Format = textFormat.name
	if o.Lines > 0 {
		o.Format = nlineFormat.name
	}
	return o
}

// innerExtension is in lower case, and looks behind a codec's: it is .csv for a.CSV.gz.
func innerExtension(name string) string {
	name = strings.ToLower(name)
	if codec.ByPath(name) != nil {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return path.Ext(name)
}

// guessed tells what was guessed and from what, for inspect and --dry-run to show beside the format.
func (s Source) guessed(format string, args ...any) {
	if s.Guessed != nil {
		s.Guessed(fmt.Sprintf(format, args...))
	}
}
