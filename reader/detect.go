package reader

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mrfs/internal/codec"
)

// Detect resolves the format "auto" from an input's first non-empty file: by the
// other options, then by the file's first bytes, and then by its name.
// It also gives header the value that table and header-match imply.
// The options may not be valid for that format: see [Options.Validate].
func Detect(src Source, o Options) (Options, error) {
	if o.misnamed(src) {
		o.PlainExt = path.Ext(src.Name)
	}
	if o.Header == "" && (o.Table || o.HeaderMatch != "") {
		o.Header = "repeat"
	}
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
	if o.Decode != "" {
		return detectByName(src, o), nil
	}
	head, err := src.head()
	if err != nil {
		return o, err
	}
	signed, _, err := signedFormat(src, head)
	if err != nil {
		return o, err
	}
	if signed == nil && o.Delimiter == "" {
		signed = damagedFormat(src.Name, head)
	}
	if signed != nil {
		o.Format = signed.name
		return o, nil
	}
	return detectByName(src, o), nil
}

func detectByName(src Source, o Options) Options {
	ext := innerExtension(src.Name, o)
	for _, f := range formats {
		if slices.Contains(f.extensions, ext) && (!o.groupsLines() || f.framing == nil) && (f.onlyIf == nil || f.onlyIf(o)) {
			o.Format = f.name
			return o
		}
	}
	for _, p := range presets {
		if slices.Contains(p.extensions, ext) && !o.groupsLines() && o.Delimiter == "" {
			o.RecordStart, o.RecordLines = p.recordStart, p.recordLines
			src.guessed("%s, by the extension %s", p.guess, ext)
		}
	}
	o.Format = textFormat.name
	if o.Lines > 0 {
		o.Format = nlineFormat.name
	}
	if isPipedCSV(src, o) {
		o.Format = csvFormat.name
	}
	return o
}

// misnamed finds a file that is named as if compressed, by an extension such as .gzip,
// and is not. Hadoop knows no such extension, and so reads the file as it is.
func (o Options) misnamed(src Source) bool {
	c := o.codecOf(src.Name)
	if c == nil || o.Codec != "" || strings.EqualFold(path.Ext(src.Name), c.Ext) {
		return false
	}
	head, err := src.head()
	return err == nil && codec.ByMagic(head) != c
}

// innerExtension is in lower case, and looks behind a codec's: it is .csv for a.CSV.gz.
// Under the option decode it looks behind any that means nothing to mrfs, as in a.csv.lzo.
func innerExtension(name string, o Options) string {
	name = strings.ToLower(name)
	ext := path.Ext(codec.DecodedName(name))
	known := slices.ContainsFunc(formats, func(f *format) bool { return slices.Contains(f.extensions, ext) }) ||
		slices.ContainsFunc(presets, func(p preset) bool { return slices.Contains(p.extensions, ext) })
	if o.Decode != "" && !known && codec.ByPath(name) == nil {
		return path.Ext(codec.DecodedName(strings.TrimSuffix(name, ext)))
	}
	return ext
}

// guessed tells what was guessed and from what, for inspect and --dry-run to show beside the format.
func (s Source) guessed(format string, args ...any) {
	if s.Guessed != nil {
		s.Guessed(fmt.Sprintf(format, args...))
	}
}

// WarnOfCuts is for a file that is cut into several splits. It warns if auto has
// taken it for text, but its name and first bytes say that its lines do not stand alone.
func (f *File) WarnOfCuts() error {
	ext := innerExtension(f.src.Name, f.opts)
	for _, named := range formats {
		if named.cutAsText == nil || !slices.Contains(named.extensions, ext) || !f.opts.Guessed || !f.opts.hasLines() {
			continue
		}
		w, err := f.openText()
		if err != nil {
			return err
		}
		defer w.close()
		if err := w.skipBOM(); err != nil {
			return f.errorAt(0, err)
		}
		// What cannot be read so far ahead is for the split's reader to report.
		_, _ = w.peek(lookahead)
		named.cutAsText(f, w.data())
	}
	return nil
}
