package reader

import "slices"

// A preset is options that an extension stands for, in a format of lines.
type preset struct {
	extensions  []string
	guess       string
	recordStart string
	recordLines int64
	// check, if set, refuses a record that belies the guess.
	check func(record []byte, ends lineEnds) error
}

var presets = []preset{
	{extensions: []string{".fastq", ".fq"}, guess: "4 lines a record", recordLines: 4, check: checkFASTQ},
	{extensions: []string{".fa", ".fasta", ".fna", ".faa"}, guess: "a record at each > line", recordStart: "^>"},
}

// checkedByPreset adds the check of the preset by which the file is read, if there is one.
func (f *File) checkedByPreset(plain framing) framing {
	o, ext := f.opts, innerExtension(f.src.Name, f.opts)
	i := slices.IndexFunc(presets, func(p preset) bool {
		return p.check != nil && slices.Contains(p.extensions, ext) && p.recordStart == o.RecordStart && p.recordLines == o.RecordLines
	})
	if i < 0 || !o.Guessed {
		return plain
	}
	checked := plain
	checked.frame = func(data []byte, atEOF bool) frame {
		fr := plain.frame(data, atEOF)
		if fr.length > 0 && !fr.padding && fr.fault == nil {
			fr.fault = presets[i].check(data[:fr.length], plain.ends)
		}
		return fr
	}
	return checked
}
