package split

import (
	"cmp"

	"mrfs/internal/output/result"
	"mrfs/reader"
	"mrfs/store"
)

// recordedRows returns how the manifests say to read the files, if they list every
// one and agree. Each of dirs has its manifest, which may be empty.
func recordedRows(dirs []string, manifests []result.Manifest, files []store.Info) result.Rows {
	recorded := map[string]*result.Rows{}
	for i := range manifests {
		if m := &manifests[i]; m.Dialect != nil {
			for _, file := range m.Files {
				recorded[store.Join(dirs[i], file.ExactPath())] = &m.Rows
			}
		}
	}
	var first *result.Rows
	for _, file := range files {
		rows := recorded[file.Path]
		first = cmp.Or(first, rows)
		if rows == nil || rows != first && !rows.ReadAlike(*first) {
			return result.Rows{}
		}
	}
	return *cmp.Or(first, &result.Rows{})
}

// readBack lets a manifest resolve the format auto, and fill in the dialect. It gives
// way to the user's own options, and to those that say that records are not rows.
func readBack(o reader.Options, rows result.Rows) reader.Options {
	d := rows.Dialect
	otherRecords := o.Delimiter != "" || o.RecordStart != "" || o.RecordLines > 0 || o.RecordSize > 0 || o.Decode != ""
	if d == nil || o.Format != "" && o.Format != "auto" || otherRecords {
		return o
	}
	given := o
	o.Format, o.Guessed = rows.Format, true
	if o.Lines > 0 && o.RecordsPerSplit() == 0 {
		o.Format = "nline"
	}
	o.Separator, o.Escape = cmp.Or(o.Separator, d.Separator), cmp.Or(o.Escape, d.Escape)
	if d.Quote != `"` {
		o.Quote = cmp.Or(o.Quote, d.Quote)
	}
	if d.Header != nil && o.Header != "none" {
		o.Header, o.HeaderMatch = cmp.Or(o.Header, "repeat"), cmp.Or(o.HeaderMatch, d.HeaderMatch)
	}
	if o.Validate() != nil { // a manifest may have been edited
		return given
	}
	return o
}
